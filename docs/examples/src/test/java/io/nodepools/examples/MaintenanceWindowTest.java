package io.nodepools.examples;

import static io.nodepools.testkit.FakeClusterAssert.assertThat;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.ClusterNode;
import io.nodepools.NodeSelection;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.FakeClusterExtension;
import io.nodepools.testkit.Workload;
import java.io.OutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How to unit-test automation that needs no backend, with the fake as its cluster and clock. */
@ExtendWith(FakeClusterExtension.class)
class MaintenanceWindowTest {
  private static final Duration REBOOT = Duration.ofMinutes(10);
  private static final Workload SHOP = Workload.builder("shop").replicas(4).build();

  private final List<String> serviced = new ArrayList<>();
  private FakeCluster cluster;

  @BeforeEach
  void givenThreeNodesInARackAndOneElsewhere(FakeCluster cluster) {
    this.cluster = cluster;
    List.of("a", "b", "c").forEach(name -> cluster.addNode(name, Map.of("rack", "7")));
    cluster.addNode("d", Map.of("rack", "8"));
    cluster.workloads().deploy(SHOP);
    cluster.workloads().protect(DisruptionBudget.minAvailable(SHOP, Amount.of(3)));
  }

  private List<String> maintain(Duration window, MaintenanceWindow.Service service) {
    return new MaintenanceWindow(
            cluster, cluster::now, new PrintStream(OutputStream.nullOutputStream()))
        .run(NodeSelection.matching("rack=7"), cluster.now().plus(window), service);
  }

  private boolean reboot(String node) {
    assertThat(cluster.workloads().pods(SHOP)).noneMatch(pod -> pod.node().equals(node));
    assertThat(cluster.nodes()).as("only one node is down at a time").allMatch(ClusterNode::ready);
    serviced.add(node);
    cluster.breakNode(node);
    cluster.after(REBOOT, () -> cluster.repairNode(node));
    return true;
  }

  @Test
  void servicesEachNodeEmptyAndBringsItBack() {
    assertThat(maintain(Duration.ofHours(1), this::reboot)).isEmpty();

    assertThat(serviced).containsExactly("a", "b", "c");
    assertThat(cluster).hasCordonedNodes().neverBrokeABudget().hasNoLeftovers();
  }

  @Test
  void startsNoNodeOnceTheWindowHasEnded() {
    assertThat(maintain(Duration.ofMinutes(15), this::reboot)).containsExactly("c");

    assertThat(cluster).hasCordonedNodes();
  }

  @Test
  void leavesSomebodyElsesCordon() {
    cluster.cordonByHand("b");

    assertThat(maintain(Duration.ofHours(1), this::reboot)).isEmpty();

    assertThat(cluster).hasCordonedNodes("b");
  }

  @Test
  void givesANodeBackWhenABudgetHoldsItsDrainUp() {
    cluster.workloads().scale(SHOP, 3);

    assertThat(maintain(Duration.ofMinutes(5), this::reboot)).containsExactly("a", "b", "c");

    assertThat(serviced).isEmpty();
    assertThat(cluster).hasCordonedNodes().neverBrokeABudget();
  }

  @Test
  void stopsAtANodeWhoseServiceFailedAndKeepsPodsOffIt() {
    assertThat(maintain(Duration.ofHours(1), node -> !node.equals("b"))).containsExactly("b", "c");

    assertThat(cluster).hasCordonedNodes("b");
  }

  @Test
  void doesNotStartIfAPodWouldBeLost() {
    cluster
        .workloads()
        .deploy(
            Workload.builder("debug")
                .kind(Workload.Kind.UNMANAGED)
                .putNodeSelector("rack", "7")
                .build());

    assertThat(maintain(Duration.ofHours(1), this::reboot)).hasSize(3);

    assertThat(cluster).wasNotChanged();
  }
}
