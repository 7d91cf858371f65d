package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.ClusterNode;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ClusterNodesTest {
  private static final RunOptions BRIEF =
      RunOptions.builder().waitTimeout(Duration.ofMinutes(5)).build();

  private final FakeCluster cluster = FakeCluster.create();

  private NodepoolException failureOf(NodeSelection nodes, RunOptions run) {
    return catchThrowableOfType(NodepoolException.class, () -> cluster.awaitReady(nodes, run));
  }

  @Test
  void listsEveryNodeByName() {
    List.of("n10", "n2", "a").forEach(name -> cluster.addNode(name, Map.of()));

    assertThat(cluster.nodes()).extracting(ClusterNode::name).containsExactly("a", "n2", "n10");
  }

  @Test
  void givesTheMinorVersionAsAnUpgradeTakesIt() {
    cluster.setControlPlaneVersion("v1.30.11-eks-4f2d1a");

    assertThat(cluster.kubernetesMinorVersion()).isEqualTo("1.30");
  }

  @Test
  void awaitsANodeThatIsDownAndOneThatHasNotRegistered() {
    cluster.addNode("down", Map.of());
    cluster.breakNode("down");
    cluster.cordonByHand("down");
    cluster.after(Duration.ofMinutes(1), () -> cluster.repairNode("down"));
    cluster.after(Duration.ofMinutes(2), () -> cluster.addNode("new", Map.of()));

    cluster.awaitReady(NodeSelection.named(List.of("down", "new")), BRIEF);

    assertThat(cluster.nodes()).hasSize(2).allMatch(ClusterNode::ready);
    assertThat(cluster.history()).isEmpty();
  }

  @Test
  void aTimeoutNamesTheNodesThatAreStillAwaited() {
    cluster.addNode("up", Map.of("rack", "7"));
    cluster.addNode("down", Map.of("rack", "7"));
    cluster.breakNode("down");

    NodepoolException failure = failureOf(NodeSelection.matching("rack=7"), BRIEF);

    assertThat(failure.code()).isEqualTo(Code.TIMEOUT);
    assertThat(failure).hasMessageEndingWith("not ready: down");
  }

  @Test
  void aSelectorThatMatchesNothingDoesNotPassForReady() {
    assertThat(failureOf(NodeSelection.matching("rakc=7"), BRIEF))
        .hasMessageContaining("no node matches rakc=7");
  }

  @Test
  void aWaitCannotBeDetachedFrom() {
    RunOptions detach = RunOptions.builder().detach(true).build();

    assertThat(failureOf(NodeSelection.matching("rack=7"), detach).code())
        .isEqualTo(Code.UNSUPPORTED);
  }
}
