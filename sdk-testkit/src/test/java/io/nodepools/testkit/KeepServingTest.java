package io.nodepools.testkit;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.spi.UpgradeStyle;
import io.nodepools.testkit.Workload.Kind;
import io.nodepools.testkit.Workload.Volume;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.groups.Tuple;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Workloads start on the pool's one node, and a spare node then joins. */
class KeepServingTest extends OnTheFake {
  private static final DrainOptions KEEP = DrainOptions.keepServing();
  private static final NodeSelection OLD_NODE = NodeSelection.named(List.of("web-0"));

  KeepServingTest() {
    givenPool(1);
  }

  private static Workload.Builder app(String name) {
    return Workload.builder(name).startDelay(ofSeconds(8)).stopDelay(ofSeconds(3));
  }

  private Result drain(DrainOptions options) {
    if (cluster.nodes().size() == 1) {
      cluster.addNode("spare", Map.of());
    }
    return cluster.drain(OLD_NODE, options);
  }

  @ParameterizedTest
  @CsvSource({"1, 25%", "3, 25%", "4, 2", "4, 100%"})
  void aDeploymentNeverDipsAndStaysWithinItsSurge(int replicas, String surge) {
    Workload shop = deploy(app("shop").replicas(replicas).maxSurge(Amount.parse(surge)));
    AtomicLong most = new AtomicLong();
    for (int tick = 0; tick < 1000; tick++) {
      cluster.after(
          Duration.ofMillis(100L * tick),
          () ->
              most.accumulateAndGet(
                  workloads.pods(shop).stream().filter(pod -> !pod.terminating()).count(),
                  Math::max));
    }

    assertThat(drain(KEEP).warnings()).isEmpty();

    assertThatCluster().neverHadFewerReadyPods(shop, replicas);
    assertThat(most).hasValue(replicas + Amount.parse(surge).roundedUp(replicas));
    assertThat(workloads.pods(shop)).hasSize(replicas).allMatch(pod -> pod.node().equals("spare"));
  }

  @Test
  void oneReplicaGetsPastItsBudgetInEveryCallThatDrains() {
    Workload shop = deployStuck(app("shop"));
    failure(Code.BLOCKED, () -> pools.upgrade("web", TO_NEW));

    Plan plan = pools.plan(Change.<FakeSpec>upgrade("web", TO_NEW).withDrain(KEEP));
    assertThat(plan.blockers()).isEmpty();
    assertThat(plan.warnings()).isEmpty();
    pools.apply(plan);
    pools.scale("web", 2);
    pools.apply(Change.<FakeSpec>removeNodes("web", List.of("web-1")).withDrain(KEEP));
    cluster.addNode("spare", Map.of());
    pools.apply(Change.<FakeSpec>delete("web").withDrain(KEEP));

    assertThat(written(Write.Kind.EVICT_POD)).hasSize(3);
    assertThatCluster().neverHadFewerReadyPods(shop, 1).neverBrokeABudget().hasNoLeftovers();
  }

  @Test
  void aBudgetThatNeedsMoreThanOneExtraPodStillBlocks() {
    Workload shop = deploy(app("shop"));
    workloads.protect(DisruptionBudget.minAvailable(shop, Amount.of(2)));

    assertThat(pools.plan(Change.<FakeSpec>replace("web").withDrain(KEEP)).blockers())
        .extracting(Blocker::kind)
        .containsExactly(Blocker.Kind.BUDGET);
  }

  @Test
  void differentWorkloadsMoveAtTheSameTime() {
    IntStream.range(0, 20).forEach(index -> deploy(app("app" + index)));

    assertThat(timeTakenBy(() -> drain(KEEP))).isBetween(ofSeconds(11), ofSeconds(12));
  }

  @Test
  void aPartlyBrokenDeploymentKeepsWhatItHas() {
    Workload shop = deploy(app("shop"));
    cluster.inject(Fault.podsNeverReady(shop));
    workloads.scale(shop, 2);
    cluster.clearFaults();

    drain(KEEP);

    assertThatCluster().neverHadFewerReadyPods(shop, 1);
  }

  @Test
  void whenTheReplacementNeverComesTheOldPodServesOnAndIsGivenBack() {
    Workload shop = deploy(app("shop"));
    List<WorkloadPod> before = workloads.pods(shop);
    cluster.inject(Fault.podsNeverReady(shop));

    assertThat(failure(Code.TIMEOUT, () -> drain(KEEP)))
        .hasMessageContaining(
            "pod default/shop-0: its replacement is not ready: pod default/shop-1: it is not"
                + " ready");

    workloads.settle(shop);
    assertThat(workloads.pods(shop)).isEqualTo(before);
  }

  @Test
  void anInterruptGivesThePodBack() {
    Workload shop = deploy(app("shop"));
    List<WorkloadPod> before = workloads.pods(shop);
    cluster.after(ofSeconds(2), Thread.currentThread()::interrupt);

    failure(Code.INTERRUPTED, () -> drain(KEEP));

    assertThat(Thread.interrupted()).isTrue();
    workloads.settle(shop);
    assertThat(workloads.pods(shop)).isEqualTo(before);
  }

  @ParameterizedTest
  @ValueSource(strings = {"repeat", "uncordon", "uncordon after a cordon by hand", "default drain"})
  void afterACrashAtAnyWriteNoExtraPodRuns(String next) {
    for (int writes = 1; writes <= 6; writes++) {
      KeepServingTest run = new KeepServingTest();
      Workload shop = run.deploy(app("shop").replicas(3));
      if (next.endsWith("by hand")) {
        run.cluster.cordonByHand("web-0");
      }
      run.cluster.inject(Fault.crashAfterWrites(writes));
      assertThatThrownBy(() -> run.drain(KEEP)).isInstanceOf(SimulatedCrash.class);

      if (!next.startsWith("uncordon")) {
        run.drain(next.equals("repeat") ? KEEP : DrainOptions.defaults());
      }
      run.cluster.uncordon(List.of("web-0"));

      run.cluster.advance(ofMinutes(1));
      assertThat(run.workloads.pods(shop)).hasSize(3);
      run.assertThatCluster()
          .hasNoLeftovers()
          .neverHadFewerReadyPods(shop, next.equals("default drain") ? 0 : 3);
    }
  }

  @Test
  void givingAScaleInUpGivesItsOrphansBack() {
    Workload shop = deploy(app("shop"));
    cluster.addNode("spare", Map.of());
    cluster.inject(Fault.crashAfterWrites(4));
    assertThatThrownBy(() -> pools.apply(Change.<FakeSpec>scale("web", 0).withDrain(KEEP)))
        .isInstanceOf(SimulatedCrash.class);
    cluster.advance(ofMinutes(2));
    assertThat(workloads.pods(shop)).hasSize(2);

    pools.scale("web", 1);

    cluster.advance(ofMinutes(1));
    assertThat(workloads.pods(shop)).hasSize(1);
    assertThatCluster().hasNoLeftovers().neverHadFewerReadyPods(shop, 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 6})
  void anAutoscalerMayScaleTheWorkloadMeanwhile(int replicas) {
    Workload shop = deploy(app("shop").replicas(3));
    cluster.after(ofSeconds(4), () -> workloads.scale(shop, replicas));

    drain(KEEP);

    cluster.advance(ofMinutes(1));
    assertThat(workloads.pods(shop)).hasSize(replicas);
    assertThatCluster().neverHadFewerReadyPods(shop, Math.min(3, replicas));
  }

  static Stream<Workload.Builder> mayNotRunTwice() {
    return Stream.of(
        app("db").kind(Kind.STATEFUL_SET),
        app("db").maxSurge(Amount.of(0)),
        app("db").kind(Kind.STATEFUL_SET).volume(Volume.ZONAL));
  }

  @ParameterizedTest
  @MethodSource("mayNotRunTwice")
  void whatMayNotRunTwiceGoesOnePodAtATime(Workload.Builder unfinished) {
    Workload db = deploy(unfinished.replicas(3));

    assertThat(drain(KEEP).warnings()).isEmpty();

    assertThat(written(Write.Kind.EDIT_POD)).isEmpty();
    assertThatCluster().neverHadFewerReadyPods(db, 2);
  }

  @Test
  void aRepeatDoesNotTakeASecondPodWhileTheFirstIsDown() {
    Workload db = deploy(app("db").kind(Kind.STATEFUL_SET).replicas(3));
    cluster.inject(Fault.podsNeverReady(db));

    failure(Code.TIMEOUT, () -> drain(KEEP));
    assertThat(cluster.planDrain(OLD_NODE, KEEP).warnings())
        .contains("StatefulSet default/db holds the drain up until all its pods are ready");
    assertThat(failure(Code.TIMEOUT, () -> drain(KEEP)))
        .hasMessageContaining("StatefulSet default/db has 2 of 3 pods ready");

    assertThatCluster().neverHadFewerReadyPods(db, 2);
  }

  @Test
  void thePlanSaysWhichWorkloadsWillHaveAGapAndWhy() {
    deploy(app("db").kind(Kind.STATEFUL_SET));
    deploy(app("lock").maxSurge(Amount.of(0)));
    deploy(app("disk").volume(Volume.ZONAL));
    deploy(app("shop"));
    cluster.addNode("spare", Map.of());

    assertThat(cluster.planDrain(OLD_NODE, KEEP).warnings())
        .containsExactly(
            "StatefulSet default/db will have a gap: it has one replica, and only a Deployment may"
                + " run an extra pod",
            "Deployment default/lock will have a gap: it has one replica, and its strategy is"
                + " Recreate, or its maxSurge is 0",
            "Deployment default/disk will have a gap: it has one replica, and it has a volume that"
                + " only one node can mount");
  }

  @Test
  void jobsAndMarkedPodsAreWaitedForUpToTheTimeout() {
    deploy(Workload.builder("batch").kind(Kind.JOB).jobLength(ofHours(6)).usesEmptyDir(true));
    Workload marked =
        deploy(Workload.builder("marked").putAnnotation("karpenter.sh/do-not-disrupt", "true"));
    deploy(app("shop"));

    assertThat(failure(Code.TIMEOUT, () -> drain(KEEP)).blockers())
        .extracting(Blocker::kind, blocker -> blocker.pod().orElseThrow())
        .containsExactly(
            Tuple.tuple(Blocker.Kind.UNFINISHED_POD, "default/batch-0"),
            Tuple.tuple(Blocker.Kind.UNFINISHED_POD, "default/marked-0"));

    assertThat(written(Write.Kind.EVICT_POD)).containsExactly("default/shop-0");
    workloads.remove(marked);
    assertThat(timeTakenBy(() -> drain(KEEP.toBuilder().timeout(ofHours(7)).build())))
        .isBetween(ofHours(5), ofHours(6));
  }

  @Test
  void aJobOnADeadNodeIsNotWaitedFor() {
    deploy(Workload.builder("batch").kind(Kind.JOB).jobLength(ofHours(6)));
    cluster.breakNode("web-0");

    assertThat(timeTakenBy(() -> pools.apply(Change.<FakeSpec>delete("web").withDrain(KEEP))))
        .isLessThan(ofSeconds(5));
  }

  @Test
  void localDataAndPodsWithNowhereToGoBlockBeforeAnyWrite() {
    deploy(app("db").kind(Kind.STATEFUL_SET).volume(Volume.LOCAL));
    deploy(app("picky").putNodeSelector("tier", "web"));
    deploy(app("shop"));

    assertThat(failure(Code.BLOCKED, () -> drain(KEEP)).blockers())
        .extracting(Blocker::kind, blocker -> blocker.pod().orElseThrow())
        .containsExactly(
            Tuple.tuple(Blocker.Kind.LOCAL_DATA, "default/db-0"),
            Tuple.tuple(Blocker.Kind.NO_ROOM, "default/picky-0"));

    assertThatCluster().wasNotChanged();
  }

  @Test
  void aBackendThatDrainsItselfRefusesWhatItCannotHonour() {
    Nodepools<FakeSpec> delegated =
        cluster.nodepools(
            FakeSpec.backend(EnumSet.allOf(Capability.class), UpgradeStyle.DELEGATED));

    assertThat(
            failure(
                Code.UNSUPPORTED,
                () -> delegated.apply(Change.<FakeSpec>upgrade("web", TO_NEW).withDrain(KEEP))))
        .hasMessageContainingAll("drain.startReplacementsFirst", "keepServing()");

    assertThatCluster().wasNotChanged();
  }
}
