package io.nodepools.examples;

import static io.nodepools.testkit.FakeClusterAssert.assertThat;

import io.nodepools.Amount;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Size;
import io.nodepools.UpgradeOptions;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.FakeClusterExtension;
import io.nodepools.testkit.Fault;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Write;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The example of docs/testing.md. */
@ExtendWith(FakeClusterExtension.class)
class TestkitExampleTest {
  @Test
  void anUpgradeSurvivesLostReplies(FakeCluster cluster) {
    Nodepools<VirtualSpec> pools = cluster.nodepools(VirtualNodepools.backend());
    pools.create(NodepoolOptions.builder("web", VirtualSpec.defaults()).size(Size.of(3)).build());
    Workload shop =
        Workload.builder("shop").replicas(6).addToleratedTaint("kperf.io/nodepool").build();
    cluster.workloads().deploy(shop);
    cluster.workloads().protect(DisruptionBudget.maxUnavailable(shop, Amount.of(1)));
    cluster.inject(Fault.lostReply(Write.Kind.TERMINATE_NODE, 2));

    pools.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.34").build());

    assertThat(cluster).hasReadyNodes("web", 3).neverBrokeABudget().hasNoLeftovers();
  }
}
