package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Nodepools;
import io.nodepools.Result;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.spi.UpgradeStyle;
import java.time.Duration;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Upgrades in which the engine does not replace the nodes. */
class UpgradeStylesTest extends OnTheFake {
  private static final Change<FakeSpec> UPGRADE = Change.upgrade("web", TO_NEW);
  private static final Change<FakeSpec> FORCED =
      Change.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.34").force(true).build());

  private Nodepools<FakeSpec> poolsThat(UpgradeStyle style) {
    return cluster.nodepools(FakeSpec.backend(EnumSet.allOf(Capability.class), style));
  }

  private List<ClusterNode> nodes() {
    return cluster.nodes(NodeSelection.matching("tier=web"));
  }

  private static UpgradeStylesTest withAGuardedWorkload() {
    UpgradeStylesTest test = new UpgradeStylesTest();
    test.givenPool(3);
    Workload app =
        test.deploy(Workload.builder("app").replicas(6).startDelay(Duration.ofSeconds(2)));
    test.workloads.protect(DisruptionBudget.maxUnavailable(app, Amount.of(1)));
    test.cluster.clearHistory();
    return test;
  }

  @Test
  void inPlaceFinishesAfterACrashAtAnyWrite() {
    UpgradeStylesTest calm = withAGuardedWorkload();
    calm.poolsThat(UpgradeStyle.IN_PLACE).apply(UPGRADE);
    assertThat(calm.nodes())
        .hasSize(3)
        .allMatch(node -> !node.cordoned() && node.kubeletVersion().equals("v1.34.0"));

    for (int writes = 1; writes < calm.cluster.history().size(); writes++) {
      UpgradeStylesTest test = withAGuardedWorkload();
      Nodepools<FakeSpec> inPlace = test.poolsThat(UpgradeStyle.IN_PLACE);
      test.cluster.inject(Fault.crashAfterWrites(writes));
      assertThatThrownBy(() -> inPlace.apply(UPGRADE)).isInstanceOf(SimulatedCrash.class);
      test.cluster.clearFaults();

      inPlace.apply(UPGRADE, RunOptions.builder().lockWait(Duration.ofMinutes(2)).build());

      assertThat(test.nodes()).as("after a crash at write %d", writes).isEqualTo(calm.nodes());
      test.assertThatCluster().neverBrokeABudget().neverLackedMoreThan("web", 1);
    }
  }

  @Test
  void inPlaceLeavesSomebodyElsesCordonAndRefusesSurge() {
    givenPool(2);
    cluster.cordonByHand("web-0");
    Nodepools<FakeSpec> inPlace = poolsThat(UpgradeStyle.IN_PLACE);

    failure(
        Code.UNSUPPORTED,
        () -> inPlace.apply(UPGRADE.withRollout(RolloutOptions.builder().maxSurge(1).build())));
    assertThat(inPlace.apply(UPGRADE).removedNodes()).isEmpty();

    assertThat(nodes()).extracting(ClusterNode::cordoned).containsExactly(true, false);
  }

  @Test
  void delegationChecksBudgetsFirstUnlessForced() {
    givenPool(2);
    deployStuck(Workload.builder("db"));
    Nodepools<FakeSpec> delegating = poolsThat(UpgradeStyle.DELEGATED);

    NodepoolException refusal = failure(Code.BLOCKED, () -> delegating.apply(UPGRADE));
    assertThat(refusal.effect()).isEqualTo(NodepoolException.Effect.NOTHING_CHANGED);
    assertThat(refusal.blockers()).flatExtracting(Blocker::budgets).containsExactly("default/db");

    Result forced = delegating.apply(FORCED);
    assertThat(forced.removedNodes()).containsExactly("web-0", "web-1");
    assertThat(forced.warnings()).anyMatch(warning -> warning.contains("budgets do not hold"));
  }

  @Test
  void aDelegatedFailureNamesThePodThatWasInTheWay() {
    givenPool(2);
    deployStuck(Workload.builder("db"));
    Change<FakeSpec> hopeful =
        UPGRADE.withDrain(DrainOptions.builder().waitOnBlockingBudgets(true).build());

    NodepoolException failure =
        failure(Code.BACKEND_FAILURE, () -> poolsThat(UpgradeStyle.DELEGATED).apply(hopeful));

    assertThat(failure.blockers()).flatExtracting(Blocker::budgets).containsExactly("default/db");
  }

  @Test
  void optionsThatCannotBeHonouredAreRefused() {
    givenPool(1);
    Nodepools<FakeSpec> delegating = poolsThat(UpgradeStyle.DELEGATED);
    Nodepools<FakeSpec> plain = cluster.nodepools(FakeSpec.backend(Set.of(Capability.UPGRADE)));

    failure(Code.UNSUPPORTED, () -> delegating.apply(UPGRADE.withoutDrain()));
    failure(
        Code.UNSUPPORTED,
        () -> delegating.apply(UPGRADE.withDrain(DrainOptions.builder().parallel(2).build())));
    failure(
        Code.UNSUPPORTED,
        () -> delegating.apply(UPGRADE.withRollout(RolloutOptions.builder().maxSurge(2).build())));
    failure(Code.UNSUPPORTED, () -> pools.apply(FORCED));
    failure(
        Code.UNSUPPORTED,
        () -> plain.upgrade("web", UpgradeOptions.builder().launchTemplateVersion(2).build()));
    assertThat(nodes()).extracting(ClusterNode::kubeletVersion).containsExactly("v1.33.0");
  }
}
