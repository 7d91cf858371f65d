package io.nodepools.testkit;

import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.HealthCheck;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Nodepools;
import io.nodepools.RolloutOptions;
import io.nodepools.UpgradeOptions;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class RolloutTest extends OnTheFake {
  private static Change<FakeSpec> upgrade(RolloutOptions.Builder rollout) {
    return Change.upgrade("web", TO_NEW).withRollout(rollout.build());
  }

  private List<Long> batchSizes() {
    return List.copyOf(
        writes(Write.Kind.TERMINATE_NODE).stream()
            .collect(groupingBy(Write::time, TreeMap::new, counting()))
            .values());
  }

  private void assertUpgraded(int size) {
    assertThatCluster().hasReadyNodes("web", size).hasNoLeftovers().neverBrokeABudget();
    assertThat(pools.nodes("web"))
        .allMatch(node -> node.node().orElseThrow().kubeletVersion().equals("v1.34.0"));
  }

  @ParameterizedTest
  @CsvSource({
    "1, 0, 1, 0, 1 1 1 1 1 1 1 1 1 1",
    "0, 4, 0, 4, 1 4 4 1",
    "25%, 25%, 3, 2, 1 5 4",
    "0, 5%, 0, 1, 1 1 1 1 1 1 1 1 1 1",
    "100%, 0, 9, 0, 1 9"
  })
  void takesOneNodeFirstAndThenAsManyAsTheLimitsAllow(
      String maxSurge, String maxUnavailable, int surge, int unavailable, String batches) {
    givenPool(10);
    Workload app = deploy(Workload.builder("app").replicas(30).startDelay(Duration.ofSeconds(2)));
    workloads.protect(DisruptionBudget.maxUnavailable(app, Amount.percent(10)));

    pools.apply(
        upgrade(
            RolloutOptions.builder()
                .maxSurge(Amount.parse(maxSurge))
                .maxUnavailable(Amount.parse(maxUnavailable))));

    assertThat(batchSizes().stream().map(String::valueOf).collect(joining(" "))).isEqualTo(batches);
    assertThatCluster().neverSurgedBeyond("web", surge).neverLackedMoreThan("web", unavailable);
    assertUpgraded(10);
  }

  @Test
  void movesEachPodOnce() {
    givenPool(5);
    deploy(Workload.builder("app").replicas(20));
    assertThat(pools.upgrade("web", TO_NEW).evictedPods()).hasSize(20);
  }

  @Test
  void replacesAnUnreadyNodeFirstAlthoughItsPodsNeverConfirmStopping() {
    givenPool(3);
    deploy(Workload.builder("app").replicas(3));
    cluster.breakNode("web-2");

    pools.upgrade("web", TO_NEW);

    assertThat(written(Write.Kind.TERMINATE_NODE)).containsExactly("web-2", "web-0", "web-1");
    assertThatCluster().neverLackedMoreThan("web", 0);
    assertUpgraded(3);
  }

  @Test
  void stopsAtANodeThatNeverJoinsAndGoesNoFurtherWhenRepeated() {
    givenPool(3);
    cluster.inject(Fault.nodesNeverJoin(1));

    for (int attempt = 0; attempt < 2; attempt++) {
      NodepoolException failure = failure(Code.UNHEALTHY, () -> pools.upgrade("web", TO_NEW));
      assertThat(failure.blockers()).singleElement().hasToString("node web-3: it has not joined");
    }

    assertThat(written(Write.Kind.SURGE_NODE)).containsExactly("web-0");
    assertThat(written(Write.Kind.TERMINATE_NODE)).isEmpty();
    assertThatCluster().hasCordonedNodes();
  }

  @Test
  void canBeTakenBackAfterABadVersionWithoutLosingCapacity() {
    givenPool(3);
    cluster.after(Duration.ofMillis(31_500), () -> cluster.breakNode("web-3"));
    failure(Code.UNHEALTHY, () -> pools.upgrade("web", TO_NEW));

    pools.upgrade(
        "web", UpgradeOptions.builder().kubernetesVersion("1.33").allowDowngrade(true).build());

    assertThat(written(Write.Kind.TERMINATE_NODE)).containsExactly("web-3", "web-0");
    assertThatCluster().hasReadyNodes("web", 3).hasNoLeftovers().neverLackedMoreThan("web", 0);
  }

  @Test
  void stopsAtTheFirstBatchThatTheCallersCheckFails() {
    givenPool(4);
    HealthCheck errorRate =
        (pool, nodes) ->
            Optional.of("the error rate is 7%")
                .filter(problem -> written(Write.Kind.TERMINATE_NODE).size() >= 2);

    NodepoolException failure =
        failure(
            Code.UNHEALTHY,
            () -> pools.apply(upgrade(RolloutOptions.builder().addHealthCheck(errorRate))));

    assertThat(failure).hasMessageContainingAll("within 15m", "the error rate is 7%");
    assertThat(written(Write.Kind.TERMINATE_NODE)).hasSize(2);
  }

  @Test
  void needsConsecutivePassesAndTakesAnExceptionForAFailure() {
    givenPool(1);
    AtomicInteger asked = new AtomicInteger();
    HealthCheck flapping =
        (pool, nodes) -> {
          if (asked.incrementAndGet() % 3 == 0) {
            throw new IllegalStateException("no metrics");
          }
          return Optional.empty();
        };

    failure(
        Code.UNHEALTHY,
        () ->
            pools.apply(
                upgrade(RolloutOptions.builder().addHealthCheck(flapping).healthPasses(3))));
    assertThat(written(Write.Kind.SURGE_NODE)).isEmpty();
    pools.apply(upgrade(RolloutOptions.builder().addHealthCheck(flapping).healthPasses(2)));
    assertUpgraded(1);
  }

  @Test
  void keepsTheMachineWhoseDrainTimesOut() {
    givenPool(2);
    deployStuck(on("web-0", "shop"));
    DrainOptions hopeful =
        DrainOptions.builder().waitOnBlockingBudgets(true).timeout(Duration.ofSeconds(30)).build();

    NodepoolException failure =
        failure(Code.TIMEOUT, () -> pools.apply(Change.upgrade("web", TO_NEW).withDrain(hopeful)));

    assertThat(failure).hasMessageContaining("default/shop-0");
    assertThat(failure.cordonedNodes()).containsExactly("web-0");
    assertThat(written(Write.Kind.TERMINATE_NODE)).isEmpty();
  }

  @Test
  void copesWithAnyNodeVanishingAtAnyTime() {
    for (int second = 1; second < 130; second += 4) {
      for (int victim = 0; victim < 3; victim++) {
        RolloutTest run = new RolloutTest();
        int index = victim;
        run.givenPool(3);
        run.deploy(Workload.builder("app").replicas(6).stopDelay(Duration.ofSeconds(10)));
        run.cluster.after(
            Duration.ofSeconds(second),
            () ->
                run.pools
                    .nodes("web")
                    .get(index)
                    .node()
                    .ifPresent(node -> run.cluster.loseNode(node.name())));

        run.pools.upgrade("web", TO_NEW);

        run.cluster.advance(Duration.ofMinutes(3));
        run.assertUpgraded(3);
      }
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 6})
  void leavesTheSizeAsAnAutoscalerSetsItMeanwhile(int desired) {
    for (int second = 1; second < 120; second += 7) {
      RolloutTest run = new RolloutTest();
      run.givenPool(3);
      run.deploy(Workload.builder("app").replicas(6).stopDelay(Duration.ofSeconds(10)));
      run.cluster.after(Duration.ofSeconds(second), () -> run.cluster.resizeByHand("web", desired));

      run.pools.upgrade("web", TO_NEW);

      run.assertUpgraded(desired);
      run.assertThatCluster().neverSurgedBeyond("web", 1);
    }
  }

  @Test
  void replacesOneBrokenNodeByNameDespiteAnother() {
    givenPool(3);
    cluster.breakNode("web-0");
    cluster.breakNode("web-1");

    assertThat(pools.replace("web", List.of("web-0")).removedNodes()).containsExactly("web-0");
    failure(Code.UNHEALTHY, () -> pools.replace("web", List.of("web-2")));
  }

  @Test
  void replacesEveryNodeAgainOnceTheLastReplacementHasFinished() {
    givenPool(2);
    assertThat(pools.replace("web").removedNodes()).containsExactly("web-0", "web-1");
    assertThat(pools.replace("web").removedNodes()).containsExactly("web-2", "web-3");
  }

  @Test
  void refusesLimitsThatTheBackendCannotHonour() {
    givenPool(1);
    Nodepools<FakeSpec> limited =
        cluster.nodepools(FakeSpec.backend(EnumSet.complementOf(EnumSet.of(Capability.SURGE))));

    failure(Code.UNSUPPORTED, () -> limited.apply(upgrade(RolloutOptions.builder().maxSurge(1))));
    failure(
        Code.UNSUPPORTED, () -> limited.apply(upgrade(RolloutOptions.builder().maxUnavailable(0))));
    assertThat(cluster.history()).isEmpty();
  }
}
