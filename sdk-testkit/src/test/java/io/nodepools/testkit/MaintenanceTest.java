package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.MaintenanceAction;
import io.nodepools.MaintenanceOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.ProgressEvent;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.Taint;
import io.nodepools.UncordonScope;
import io.nodepools.UpdateOptions;
import io.nodepools.spi.NodeEdit;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class MaintenanceTest extends OnTheFake {
  private static final NodeSelection WEB = NodeSelection.matching("tier=web");
  private static final MaintenanceOptions KERNEL = MaintenanceOptions.builder("kernel").build();

  private final List<String> treated = new ArrayList<>();
  private Workload app;

  private void given(int nodes) {
    givenPool(nodes);
    app = deploy(Workload.builder("app").replicas(nodes).startDelay(Duration.ofSeconds(20)));
    cluster.advance(Duration.ofMinutes(1));
    cluster.clearHistory();
  }

  private void reboot(ClusterNode node) {
    assertThat(node.cordoned()).isTrue();
    assertThat(workloads.pods(app)).noneMatch(pod -> pod.node().equals(node.name()));
    treated.add(node.name());
    cluster.rebootNode(node.name(), Duration.ofMinutes(2));
  }

  private Result maintain(MaintenanceOptions options, MaintenanceAction action) {
    return cluster.maintain(WEB, options, action, listening().build());
  }

  @Test
  void waitsForEachRebootAlthoughTheNodeStillReadsAsReady() {
    given(3);

    assertThat(timeTakenBy(() -> maintain(KERNEL, this::reboot)))
        .isBetween(Duration.ofMinutes(6), Duration.ofMinutes(8));

    assertThat(treated).containsExactly("web-0", "web-1", "web-2");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers().hasReadyPods(app, 3);
    assertThat(maintain(KERNEL, this::reboot).changed()).isFalse();
    assertThat(
            cluster.planMaintenance(WEB, MaintenanceOptions.builder("next").build()).drainedNodes())
        .hasSize(3);
  }

  @Test
  void takesOneNodeFirstAndThenBatches() {
    given(5);

    maintain(KERNEL.toBuilder().maxUnavailable(Amount.percent(40)).build(), this::reboot);

    assertThat(
            events.stream()
                .filter(event -> event.kind() == ProgressEvent.Kind.NODE_DRAINED)
                .map(event -> event.batch().orElseThrow()))
        .containsExactly(1, 2, 2, 3, 3);
  }

  @Test
  void theNextNightCarriesOn() {
    given(3);
    RunOptions window =
        RunOptions.builder().startBatchesUntil(cluster.now().plusSeconds(60)).build();

    assertThat(failure(Code.STOPPED, () -> cluster.maintain(WEB, KERNEL, this::reboot, window)))
        .hasMessageContaining("1 of 3 nodes");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers();

    maintain(KERNEL, this::reboot);
    assertThat(treated).containsExactly("web-0", "web-1", "web-2");
  }

  @ParameterizedTest
  @EnumSource(MaintenanceOptions.Proof.class)
  void aNodeThatDiesStopsTheCampaignAndIsLeftAloneByAPlainUncordon(MaintenanceOptions.Proof proof) {
    given(3);
    MaintenanceOptions options = KERNEL.toBuilder().proof(proof).build();

    NodepoolException failure =
        failure(
            Code.UNHEALTHY,
            () -> maintain(options, node -> cluster.rebootNode(node.name(), Duration.ofHours(1))));

    assertThat(failure.cordonedNodes()).containsExactly("web-0");
    assertThat(cluster.uncordon("tier=web").warnings())
        .anyMatch(warning -> warning.contains("campaign kernel"));
    assertThat(pools.apply(Change.uncordon("web")).warnings())
        .anyMatch(warning -> warning.contains("campaign kernel"));
    assertThatCluster().hasCordonedNodes("web-0");
    failure(Code.BUSY, () -> maintain(MaintenanceOptions.builder("other").build(), this::reboot));

    cluster.advance(Duration.ofHours(1));
    maintain(options, this::reboot);
    assertThat(treated).containsExactly("web-1", "web-2");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers();
  }

  @Test
  void aRepeatCountsOnTheRoomOfTheNodeThatIsStillDown() {
    given(2);
    MaintenanceOptions careful = KERNEL.toBuilder().drain(DrainOptions.keepServing()).build();
    failure(
        Code.UNHEALTHY,
        () -> maintain(careful, node -> cluster.rebootNode(node.name(), Duration.ofMinutes(20))));

    maintain(careful, this::reboot);

    assertThat(treated).containsExactly("web-1");
    assertThatCluster().neverHadFewerReadyPods(app, 2);
  }

  @Test
  void anActionThatDoesNotRebootNeedsAHeartbeatAsItsProof() {
    given(2);

    assertThat(failure(Code.UNHEALTHY, () -> maintain(KERNEL, node -> {})))
        .hasMessageContaining("HEARTBEAT");
    maintain(KERNEL, this::reboot);
    assertThat(treated).containsExactly("web-0", "web-1");

    assertThat(
            maintain(
                    MaintenanceOptions.builder("patch")
                        .proof(MaintenanceOptions.Proof.HEARTBEAT)
                        .build(),
                    node -> {})
                .changed())
        .isTrue();
  }

  @Test
  void anActionThatThrowsLeavesItsNodeCordonedUntilThatIsTakenBack() {
    given(2);
    Exception cause = new NodepoolException(Code.UNAVAILABLE, "no route");

    assertThat(
            failure(
                Code.BACKEND_FAILURE,
                () ->
                    maintain(
                        KERNEL,
                        node -> {
                          treated.add(node.name());
                          throw cause;
                        })))
        .hasMessageContaining("web-0")
        .hasMessageContaining("no route");

    assertThat(treated).containsExactly("web-0");
    assertThatCluster().hasCordonedNodes("web-0");
    cluster.uncordon(WEB, UncordonScope.ALL, RunOptions.defaults());
    assertThat(cluster.nodes()).allMatch(node -> !node.cordoned() && node.annotations().isEmpty());
  }

  @Test
  void aDrainThatFailsGivesTheNodeBack() {
    given(2);
    deploy(on("web-0", "slow").stopDelay(Duration.ofHours(1)).gracePeriod(Duration.ofHours(1)));

    failure(
        Code.TIMEOUT,
        () ->
            maintain(
                KERNEL.toBuilder()
                    .drain(DrainOptions.builder().timeout(Duration.ofMinutes(1)).build())
                    .build(),
                this::reboot));

    assertThat(treated).isEmpty();
    assertThatCluster().hasCordonedNodes();
  }

  @Test
  void aMaintainedNodeThatFailsLaterStopsTheCampaign() {
    given(3);

    failure(
        Code.UNHEALTHY,
        () ->
            maintain(
                KERNEL.toBuilder().watchWorkloads(false).build(),
                node -> {
                  reboot(node);
                  if (node.name().equals("web-1")) {
                    cluster.breakNode("web-0");
                  }
                }));

    assertThat(treated).containsExactly("web-0", "web-1");
  }

  @Test
  void aWorkloadThatDoesNotComeBackStopsTheCampaign() {
    given(2);
    Workload tied = deploy(on("web-0", "tied").cpuMillis(1));
    cluster.advance(Duration.ofMinutes(1));

    assertThat(
            failure(
                Code.UNHEALTHY,
                () ->
                    maintain(
                        KERNEL,
                        node -> {
                          reboot(node);
                          cluster
                              .world()
                              .change(
                                  () ->
                                      cluster
                                          .world()
                                          .rewrite(
                                              node.name(),
                                              now ->
                                                  now.toBuilder()
                                                      .taints(
                                                          List.of(Taint.parse("bad:NoSchedule")))
                                                      .build()));
                        })))
        .hasMessageContaining(tied.name());

    assertThat(treated).containsExactly("web-0");
  }

  @Test
  void othersCordonsStay() {
    given(4);
    cluster.cordonByHand("web-0");
    assertThat(cluster.cordon(NodeSelection.named(List.of("web-1"))).cordonedNodes())
        .containsExactly("web-1");
    assertThat(writes(Write.Kind.EVICT_POD)).isEmpty();

    maintain(
        KERNEL,
        node -> {
          reboot(node);
          if (node.name().equals("web-3")) {
            cluster.cordon(NodeSelection.named(List.of("web-3")));
          }
        });

    assertThatCluster().hasCordonedNodes("web-0", "web-1", "web-3");
    cluster.uncordon("tier=web");
    assertThatCluster().hasCordonedNodes("web-0").hasNoLeftovers();
  }

  @Test
  void aStoredPlanNeedsItsActionAndTakesNoOtherNode() {
    given(2);
    Plan plan =
        cluster.readPlan(
            cluster
                .planMaintenance(WEB, KERNEL.toBuilder().drain(DrainOptions.keepServing()).build())
                .toJson());
    assertThat(plan.options()).containsKey("drain.onePodAtATime");
    failure(Code.INVALID_ARGUMENT, () -> cluster.apply(plan));
    failure(
        Code.INVALID_ARGUMENT,
        () ->
            cluster.maintain(
                cluster.planDrain(WEB, DrainOptions.defaults()),
                this::reboot,
                RunOptions.defaults()));
    cluster.addNode("new", Map.of("tier", "web"));
    failure(Code.STALE_PLAN, () -> cluster.maintain(plan, this::reboot, RunOptions.defaults()));
    cluster.loseNode("new");

    cluster.maintain(plan, this::reboot, RunOptions.defaults());

    assertThatCluster().neverHadFewerReadyPods(app, 2);
  }

  @Test
  void afterACrashAtAnyWriteOrUnderFaultsEveryNodeIsMaintainedOnce() {
    MaintenanceOptions wide = KERNEL.toBuilder().maxUnavailable(Amount.of(2)).build();
    MaintenanceTest undisturbed = new MaintenanceTest();
    undisturbed.given(4);
    undisturbed.maintain(wide, undisturbed::reboot);
    for (int crashAt = 1; crashAt < undisturbed.cluster.history().size(); crashAt++) {
      MaintenanceTest run = new MaintenanceTest();
      run.given(4);
      run.cluster.inject(Fault.crashAfterWrites(crashAt));
      assertThatThrownBy(() -> run.maintain(wide, run::reboot)).isInstanceOf(SimulatedCrash.class);
      run.cluster.advance(Duration.ofSeconds(61));
      run.cluster.inject(Fault.random(crashAt, 0.1));

      run.maintain(wide, run::reboot);

      run.cluster.clearFaults();
      assertThat(run.treated)
          .as("after write %d", crashAt)
          .containsExactlyInAnyOrderElementsOf(undisturbed.treated);
      run.assertThatCluster().hasCordonedNodes().hasNoLeftovers().hasReadyPods(run.app, 4);
    }
  }

  @Test
  void aNodeThatTheActionTakesOutOfTheSelectionStillHoldsTheCampaignUp() {
    given(2);
    NodeEdit unlabel =
        NodeEdit.builder().update(UpdateOptions.builder().addRemovedLabel("tier").build()).build();
    MaintenanceAction action =
        node -> {
          treated.add(node.name());
          cluster.world().change(() -> cluster.world().rewrite(node.name(), unlabel::applyTo));
          cluster.rebootNode(node.name(), Duration.ofMinutes(treated.size() == 1 ? 5 : 1));
        };
    MaintenanceOptions options = KERNEL.toBuilder().healthTimeout(Duration.ofMinutes(2)).build();

    failure(Code.UNHEALTHY, () -> maintain(options, action));
    failure(Code.UNHEALTHY, () -> maintain(options, action));
    assertThat(treated).containsExactly("web-0");

    maintain(options, action);
    assertThat(treated).containsExactly("web-0", "web-1");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers();
  }

  @Test
  void planningAgainDoesNotRepeatAnActionWhoseRebootIsStillToCome() {
    given(3);
    NodeEdit uncordon = NodeEdit.builder().cordoned(false).build();

    maintain(
        KERNEL.toBuilder().maxUnavailable(Amount.of(2)).build(),
        node -> {
          treated.add(node.name());
          cluster.after(
              Duration.ofMinutes(1), () -> cluster.rebootNode(node.name(), Duration.ofMinutes(1)));
          if (treated.size() == 2) {
            cluster.world().change(() -> cluster.world().rewrite("web-2", uncordon::applyTo));
          }
        });

    assertThat(treated).containsExactly("web-0", "web-1", "web-2");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers();
  }
}
