package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RolloutOptions;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The fake's own tools. Each assertion is shown to fail, since the engine's tests rest on them. */
class FakeClusterTest extends OnTheFake {
  @Test
  void noticesABudgetBrokenByDeletionTerminationOrATaint() {
    List<Change<FakeSpec>> reckless =
        List.of(
            Change.drain("web", DrainOptions.builder().disableEviction(true).build()),
            Change.scale("web", 0).withoutDrain(),
            Change.update(
                    "web", UpdateOptions.builder().addTaint(Taint.parse("x:NoExecute")).build())
                .withoutDrain());
    for (Change<FakeSpec> change : reckless) {
      FakeClusterTest run = new FakeClusterTest();
      run.givenPool(1);
      run.deployStuck(Workload.builder("shop"));
      run.pools.apply(change);
      assertThatThrownBy(() -> run.assertThatCluster().neverBrokeABudget())
          .hasMessageContaining("stopping default/shop-0 broke budget default/shop");
    }
  }

  @Test
  void noticesSurgeAndUnavailability() {
    givenPool(6);
    pools.apply(
        Change.replace("web")
            .withRollout(RolloutOptions.builder().maxSurge(3).maxUnavailable(2).build()));

    assertThatCluster().neverSurgedBeyond("web", 3).neverLackedMoreThan("web", 2);
    assertThatThrownBy(() -> assertThatCluster().neverSurgedBeyond("web", 2))
        .isInstanceOf(AssertionError.class);
    assertThatThrownBy(() -> assertThatCluster().neverLackedMoreThan("web", 1))
        .isInstanceOf(AssertionError.class);
  }

  @Test
  void noticesWhatACrashLeavesBehind() {
    givenPool(1);
    cluster.inject(Fault.crashAfterWrites(4));
    assertThatThrownBy(() -> pools.upgrade("web", TO_NEW))
        .hasMessage("Crashed after SURGE_NODE web-0");

    assertThatThrownBy(() -> assertThatCluster().hasNoLeftovers())
        .hasMessageContainingAll(
            "lock kube-system/nodepools.fake.web",
            "nodepools.io/chosen-for on web-0",
            "nodepools.io/leaving on web-0",
            "surplus web-0");
    assertThatThrownBy(() -> assertThatCluster().hasReadyNodes("web", 2))
        .hasMessageContaining("web-1");
    assertThatThrownBy(() -> assertThatCluster().wasNotChanged())
        .hasMessageContaining("UPDATE_POOL web");
    assertThatThrownBy(() -> assertThatCluster().hasNoPool("web"))
        .isInstanceOf(AssertionError.class);
    assertThatThrownBy(() -> assertThatCluster().hasCordonedNodes("web-0"))
        .isInstanceOf(AssertionError.class);
  }

  @Test
  void schedulesPendingPodsOnceASlowNodeJoins() {
    cluster.setJoinDelay(Duration.ofMinutes(4));
    Workload app = deploy(Workload.builder("app").replicas(3).cpuMillis(4000));

    assertThat(timeTakenBy(() -> givenPool(1))).isGreaterThanOrEqualTo(Duration.ofMinutes(4));
    assertThat(workloads.readyReplicas(app)).isEqualTo(2);
  }

  @Test
  void restoresThePodsOfARepairedNode() {
    givenPool(1);
    Workload app = deploy(Workload.builder("app"));
    cluster.breakNode("web-0");
    assertThat(workloads.readyReplicas(app)).isZero();
    cluster.repairNode("web-0");
    assertThat(workloads.readyReplicas(app)).isEqualTo(1);
  }

  @Test
  void judgesSkewByItsControlPlaneVersion() {
    givenPool(1);
    cluster.setControlPlaneVersion("1.33");
    failure(Code.BLOCKED, () -> pools.upgrade("web", TO_NEW));
  }

  @Test
  void keepsTheLibrarysKeysToItself() {
    assertThat(
            failure(
                Code.INVALID_ARGUMENT,
                () ->
                    pools.update(
                        "web",
                        UpdateOptions.builder().addRemovedTaint("nodepools.io/leaving").build())))
        .hasMessageContaining("reserved");
  }

  @Nested
  @ExtendWith(FakeClusterExtension.class)
  class TheExtension {
    @BeforeEach
    void addANode(FakeCluster fresh) {
      // Would fail as a duplicate if a cluster were shared between tests.
      fresh.addNode("solo", Map.of());
    }

    @ParameterizedTest
    @ValueSource(strings = {"solo", "solo"})
    void givesEachTestItsOwnClusterAndItsSetUpTheSame(String node, FakeCluster fresh) {
      assertThat(fresh.drain(List.of(node), DrainOptions.defaults()).changed()).isTrue();
    }
  }
}
