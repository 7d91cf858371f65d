package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.Change;
import io.nodepools.FieldChange;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Plan;
import io.nodepools.ProgressEvent;
import io.nodepools.Result;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MigrationTest extends OnTheFake {
  private static final Change<FakeSpec> FORTH = Change.migrate("web", "green");
  private static final Change<FakeSpec> BACK = Change.migrate("green", "web");

  private Workload app;

  private void given(Size old, Size green, FakeSpec spec) {
    pools.create(NodepoolOptions.builder("web", OLD).size(old).putLabel("tier", "web").build());
    pools.create(NodepoolOptions.builder("green", spec).size(green).build());
    app =
        deploy(
            Workload.builder("app")
                .replicas(2 * old.desired())
                .cpuMillis(1000)
                .startDelay(Duration.ofSeconds(5)));
    cluster.advance(Duration.ofMinutes(1));
    cluster.clearHistory();
  }

  private void given(int nodes) {
    given(Size.of(nodes), Size.of(0), OLD);
  }

  private void assertSizes(int web, int green) {
    assertThat(pools.nodes("web")).hasSize(web);
    assertThat(pools.nodes("green")).hasSize(green);
    assertThatCluster()
        .hasReadyNodes("web", web)
        .hasReadyNodes("green", green)
        .hasCordonedNodes()
        .hasNoLeftovers();
    assertThat(pools.activity("web")).isEmpty();
    assertThat(pools.activity("green")).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void aNodeWhoseSurgeHasFailedGetsASuccessorToo(int nodes) {
    given(Size.of(nodes), Size.of(0, 0, 9), OLD);
    cluster.inject(Fault.nodesNeverJoin(1));
    failure(Code.UNHEALTHY, () -> pools.upgrade("web", TO_NEW));

    pools.apply(FORTH);

    assertThat(pools.nodes("web")).isEmpty();
    assertThatCluster().hasReadyNodes("green", nodes).hasCordonedNodes().hasNoLeftovers();
    assertThat(workloads.readyReplicas(app)).isEqualTo(2 * nodes);
  }

  @Test
  void movesOneNodeFirstAndEachPodOnce() {
    given(Size.of(2, 5, 9), Size.of(0, 0, 9), OLD);
    Plan plan =
        pools.readPlan(
            pools.plan(FORTH.withRollout(RolloutOptions.builder().maxSurge(2).build())).toJson());
    assertThat(plan.changes())
        .extracting(FieldChange::field)
        .containsExactlyInAnyOrder("size.min", "size.desired", "to.size.desired");

    Result result = pools.apply(plan, listening().build());

    assertSizes(0, 5);
    assertThat(pools.get("web").size()).isEqualTo(Size.of(0, 0, 9));
    assertThat(result.removedNodes()).isEqualTo(plan.removedNodes()).hasSize(5);
    assertThat(result.evictedPods()).hasSize(10);
    assertThat(
            events.stream()
                .filter(event -> event.kind() == ProgressEvent.Kind.NODE_DRAINED)
                .map(event -> event.batch().orElseThrow()))
        .containsExactly(1, 2, 2, 3, 3);
    assertThatCluster().hasReadyPods(app, 10);
    assertThat(pools.plan(FORTH).isEmpty()).isTrue();

    pools.apply(BACK);
    assertSizes(5, 0);
  }

  @Test
  void holdsBothLocksAndCanBeStoppedThroughEither() {
    given(3);
    cluster.after(
        Duration.ofSeconds(10),
        () -> {
          for (String pool : List.of("web", "green")) {
            failure(
                Code.BUSY,
                () ->
                    pools.apply(
                        Change.scale(pool, 7),
                        RunOptions.builder().lockWait(Duration.ZERO).build()));
            assertThat(pools.activity(pool).orElseThrow().change())
                .isEqualTo("migrate pool web to green");
          }
          pools.requestStop("green");
        });

    failure(Code.STOPPED, () -> pools.apply(FORTH, listening().build()));

    assertThat(events.get(events.size() - 1).nodesDone()).isEqualTo(1);

    assertThatCluster().hasReadyNodes("web", 2).hasReadyNodes("green", 1).hasCordonedNodes();
    pools.apply(FORTH);
    assertSizes(0, 3);
  }

  @Test
  void keepsTheOldMachineWhileItsPodsAreNotBackAndTheReverseCallRestoresIt() {
    given(Size.of(1), Size.of(0), OLD);
    Workload tied = deploy(Workload.builder("tied").putNodeSelector("tier", "web"));
    cluster.advance(Duration.ofMinutes(1));
    assertThat(pools.plan(FORTH).warnings())
        .anyMatch(warning -> warning.contains("the new nodes have no room for 1 pod"));

    assertThat(failure(Code.UNHEALTHY, () -> pools.apply(FORTH))).hasMessageContaining("tied");
    assertThat(nodeNames()).containsExactly("web-0");

    pools.apply(pools.plan(BACK));

    assertSizes(1, 0);
    assertThat(nodeNames()).containsExactly("web-0");
    assertThatCluster().hasReadyPods(tied, 1).hasReadyPods(app, 2);
  }

  @Test
  void aMachineThatNeverJoinsCostsNoPod() {
    given(3);
    cluster.inject(Fault.nodesNeverJoin(1));

    failure(Code.UNHEALTHY, () -> pools.apply(FORTH));
    assertThat(writes(Write.Kind.EVICT_POD)).isEmpty();

    pools.apply(BACK);
    assertSizes(3, 0);
  }

  @Test
  void theWayBackFromACrashAtAnyWriteEndsWithAsManyNodesAsBefore() {
    Change<FakeSpec> wide = FORTH.withRollout(RolloutOptions.builder().maxSurge(2).build());
    MigrationTest undisturbed = new MigrationTest();
    undisturbed.given(3);
    undisturbed.pools.apply(wide);
    for (int crashAt = 1; crashAt < undisturbed.cluster.history().size(); crashAt++) {
      for (Change<FakeSpec> next : List.of(wide, BACK)) {
        MigrationTest run = new MigrationTest();
        run.given(3);
        run.cluster.inject(Fault.crashAfterWrites(crashAt));
        assertThatThrownBy(() -> run.pools.apply(wide)).isInstanceOf(SimulatedCrash.class);
        run.cluster.advance(Duration.ofSeconds(61));

        run.pools.apply(next);

        run.assertSizes(next.equals(BACK) ? 3 : 0, next.equals(BACK) ? 0 : 3);
        run.assertThatCluster().hasReadyPods(run.app, 6);
      }
    }
  }

  @Test
  void refusesBeforeAnyWriteWhatCannotBeDone() {
    given(Size.of(3), Size.of(0, 0, 2), OLD);

    assertThat(failure(Code.BLOCKED, () -> pools.apply(FORTH)))
        .hasMessageContaining("needs 3 nodes");
    failure(Code.NOT_FOUND, () -> pools.apply(Change.migrate("web", "absent")));
    assertThatThrownBy(() -> Change.migrate("web", "web"))
        .isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(FORTH::withoutDrain).isInstanceOf(IllegalArgumentException.class);
    assertThatThrownBy(() -> FORTH.withRollout(RolloutOptions.builder().maxUnavailable(1).build()))
        .isInstanceOf(IllegalArgumentException.class);
    assertThatCluster().wasNotChanged();
  }

  @Test
  void aPlanIsStaleOnceTheDestinationMakesOtherMachines() {
    given(2);
    Plan plan = pools.plan(FORTH);
    pools.apply(Change.updateSpec("green", OLD.toBuilder().cpu(1).build()));

    assertThat(failure(Code.STALE_PLAN, () -> pools.apply(plan)))
        .hasMessageContaining("the pool that it moves to has changed");
  }

  @Test
  void growsTheDestinationAgainIfSomebodyScalesItIn() {
    given(Size.of(2), Size.of(0, 0, 9), OLD);
    cluster.after(Duration.ofSeconds(10), () -> cluster.resizeByHand("green", 0));

    pools.apply(FORTH);

    assertSizes(0, 2);
    assertThatCluster().neverHadFewerReadyPods(app, 2);
  }

  @Test
  void endsIfAnAutoscalerKeepsGrowingTheOldPool() {
    given(Size.of(0, 2, 9), Size.of(0, 0, 99), OLD);
    RunOptions regrowing =
        RunOptions.builder()
            .listener(
                event -> {
                  if (event.kind() == ProgressEvent.Kind.NODE_CORDONED) {
                    cluster.resizeByHand("web", pools.get("web").size().desired() + 1);
                    cluster.advance(Duration.ofMinutes(1));
                  }
                })
            .build();

    assertThat(failure(Code.CONFLICT, () -> pools.apply(FORTH, regrowing)))
        .hasMessageContaining("keeps getting new machines");
  }

  @Test
  void aDestinationThatWasFullForAWhileDoesNotBlockTheRepeat() {
    given(Size.of(2), Size.of(0, 0, 4), OLD);
    cluster.after(Duration.ofSeconds(10), () -> cluster.resizeByHand("green", 4));
    assertThat(failure(Code.BLOCKED, () -> pools.apply(FORTH))).hasMessageContaining("4");
    pools.scale("green", 1);

    pools.apply(FORTH);

    assertSizes(0, 2);
  }

  @Test
  void anOldNodeThatIsLostMeanwhileStillGetsItsSuccessor() {
    given(3);
    cluster.after(Duration.ofSeconds(20), () -> cluster.loseNode("web-2"));

    pools.apply(FORTH);

    assertSizes(0, 3);
  }
}
