package io.nodepools.internal.pool;

import io.nodepools.PoolNode;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.drain.WorkloadWatch;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.run.ReplanException;
import io.nodepools.spi.Pool;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

/**
 * The order in which a rollout takes nodes: those that serve nothing, the half replaced, the
 * cordoned, those in service, and last the one that the caller runs on.
 */
final class TurnOrder implements Comparator<PoolNode> {
  private static final int SURPLUS = 2;
  private static final int IN_SERVICE = 4;

  private final StartupTaints taints;
  private final WorkloadWatch watch;
  private final String callersNode;

  TurnOrder(PoolContext<?> context, StartupTaints taints) {
    this.taints = taints;
    this.watch = context.workloads();
    this.callersNode =
        context.drainerToForesee(Purpose.DRAIN).callerPod().map(ClusterPod::node).orElse("");
  }

  @Override
  public int compare(PoolNode one, PoolNode other) {
    int byRank = Integer.compare(rank(one), rank(other));
    return byRank != 0 ? byRank : Text.NATURAL_ORDER.compare(one.name(), other.name());
  }

  StartupTaints taints() {
    return taints;
  }

  boolean isUsable(PoolNode node) {
    return taints.isUsable(node);
  }

  List<PoolNode> sorted(List<PoolNode> nodes) {
    return nodes.stream().sorted(this).toList();
  }

  /** How many of some ordered nodes are surplus. */
  long surplusAmong(Collection<PoolNode> ordered) {
    return ordered.stream()
        .takeWhile(node -> rank(node) <= SURPLUS)
        .filter(PoolNode::surplus)
        .count();
  }

  /**
   * Those of some ordered nodes that are broken or half replaced. Finishing them takes nothing more
   * from any workload, and may be what its pods are waiting for.
   */
  private List<PoolNode> outOfService(Collection<PoolNode> ordered) {
    return ordered.stream()
        .takeWhile(node -> rank(node) < IN_SERVICE)
        .filter(
            node ->
                !isUsable(node)
                    || ((node.surplus() || node.node().orElseThrow().cordoned())
                        && watch.isDraining(node.name())))
        .toList();
  }

  /** Which workloads must be back before the next of these ordered nodes may go. */
  WorkloadWatch.Scope scopeBefore(Collection<PoolNode> ordered) {
    if (ordered.isEmpty()) {
      return WorkloadWatch.Scope.ALL;
    }
    return outOfService(ordered).isEmpty()
        ? WorkloadWatch.Scope.UNCONFIRMED
        : WorkloadWatch.Scope.NONE;
  }

  /** The ordered nodes that the next batch may be taken from. */
  Collection<PoolNode> eligible(Collection<PoolNode> ordered) {
    List<PoolNode> harmless = watch.hasUnconfirmed() ? outOfService(ordered) : List.of();
    return harmless.isEmpty() ? ordered : harmless;
  }

  /**
   * Has the turns planned again if a node that went ahead for being broken serves again. The gate
   * has not waited for the workloads then, if another node is broken.
   */
  void requireStillEligible(List<PoolNode> batch, Pool<?> now) {
    List<PoolNode> broken =
        batch.stream().filter(node -> !isUsable(node) && !watch.isDraining(node.name())).toList();
    if (!broken.isEmpty() && watch.hasUnconfirmed()) {
      for (PoolNode node : PoolNodes.stillIn(now.nodes(), broken)) {
        if (isUsable(node)) {
          throw new ReplanException("node " + node.name() + " has recovered");
        }
      }
    }
  }

  private int rank(PoolNode node) {
    if (!isUsable(node)) {
      return node.surplus() ? 0 : 1;
    }
    if (node.surplus()) {
      return SURPLUS;
    }
    if (node.node().orElseThrow().cordoned()) {
      return 3;
    }
    return node.name().equals(callersNode) ? IN_SERVICE + 1 : IN_SERVICE;
  }
}
