package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.Capability;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.RolloutOptions;
import io.nodepools.UncordonScope;
import io.nodepools.internal.Text;
import io.nodepools.spi.Pool;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Replaces nodes in batches: start replacements, check health, drain, end the old machines, check
 * health. It holds to these rules:
 *
 * <ul>
 *   <li>The desired size is read for each batch and never written, so an autoscaler may change it.
 *   <li>At most {@code maxSurge} nodes are surplus, and at most {@code maxUnavailable} are taken
 *       out of service without a ready replacement.
 *   <li>Nothing that is serving is disturbed until the gate has passed, and a failed gate or drain
 *       ends the call with that batch's machines still running, unless the pool says that it
 *       outlasts them.
 * </ul>
 */
final class Rollout<S> {
  private final PoolContext<S> context;
  private final Predicate<PoolNode> goes;
  private final Run run;
  private final Marks marks;
  private final boolean named;

  Rollout(PoolContext<S> context, Predicate<PoolNode> goes) {
    this.context = context;
    this.goes = goes;
    this.run = context.run();
    this.marks = context.marks();
    this.named = context.request().goal() instanceof Goal.Replace;
  }

  Pace pace(Pool<S> pool) {
    boolean canSurge =
        context.driver().backend().capabilities().contains(Capability.SURGE) && pool.canSurge();
    RolloutOptions options = context.request().rollout();
    if (!canSurge && Pace.needsSurge(options)) {
      throw new NodepoolException(
          NodepoolException.Code.UNSUPPORTED,
          "Pool "
              + context.name()
              + " cannot surge, so maxSurge must be 0 and maxUnavailable above 0");
    }
    return Pace.of(options, canSurge, pool.summary().size().desired());
  }

  boolean hasLooseEnds(Pool<S> pool) {
    return !pool.repair().isEmpty()
        || context.unreadiness(pool).isPresent()
        || !leftovers(pool).isEmpty();
  }

  void run() {
    Pool<S> pool = context.read();
    List<PoolNode> going = going(pool);
    HealthGate<S> gate =
        new HealthGate<>(context, goes.or(alreadyBroken(pool, going)), pool.outlastsFailedGate());
    marks.choose(Draft.registered(going), Marks.Purpose.REPLACEMENT);
    keepWitness(pool, List.of());

    // A machine with no Node holds no pods, and may be one whose removal was cut off.
    List<PoolNode> unregistered = going.stream().filter(node -> node.node().isEmpty()).toList();
    if (!unregistered.isEmpty()) {
      pool = retire(unregistered, gate);
    } else if (going.isEmpty() || going.get(0).ready()) {
      pool = gate.pass(List.of());
    }

    going = going(pool);
    for (boolean first = true; !going.isEmpty(); first = false) {
      Pace pace = pace(pool);
      List<PoolNode> batch = pace.nextBatch(going, first);
      marks.choose(Draft.registered(batch), Marks.Purpose.REPLACEMENT);
      List<PoolNode> surged = pace.toSurge(batch, going);
      if (!surged.isEmpty()) {
        run.perform(pool.surge(surged));
        pool = gate.pass(List.of());
      }
      drain(pool, Removal.stillIn(pool, batch));
      pool = retire(batch, gate);
      going = going(pool);
    }
    clearLeftovers(pool);
  }

  private List<PoolNode> going(Pool<S> pool) {
    return Pace.inTurnOrder(pool.nodes().stream().filter(goes).toList());
  }

  /** Replacing one broken node by name must not wait for the pool's other broken nodes. */
  private Predicate<PoolNode> alreadyBroken(Pool<S> pool, List<PoolNode> going) {
    if (!named || going.isEmpty() || going.stream().anyMatch(PoolNode::ready)) {
      return node -> false;
    }
    Set<String> broken =
        pool.nodes().stream().filter(node -> !node.ready()).map(PoolNode::id).collect(toSet());
    return node -> broken.contains(node.id());
  }

  private void drain(Pool<S> pool, List<PoolNode> batch) {
    try {
      run.perform(pool.beforeDrain(batch));
      evict(pool, batch);
    } catch (NodepoolException failure) {
      try {
        run.perform(pool.afterFailedDrain(batch));
      } catch (NodepoolException e) {
        run.warn(
            "what was done to prepare "
                + Draft.describeNodes(Draft.registered(batch))
                + " for the drain is not undone: "
                + e.reason());
      }
      throw failure;
    }
  }

  private void evict(Pool<S> pool, List<PoolNode> batch) {
    try {
      context.drain(PodRules.Aim.REMOVAL, Draft.registered(batch));
    } catch (NodepoolException e) {
      boolean drainTimedOut =
          e.code() == NodepoolException.Code.TIMEOUT && !run.remaining().isZero();
      if (!drainTimedOut || !pool.outlastsFailedDrain()) {
        throw e;
      }
      run.warn(
          "ending "
              + Draft.describeNodes(Draft.registered(batch))
              + " although the drain timed out: "
              + Text.some(e.blockers()));
    }
  }

  private Pool<S> retire(List<PoolNode> batch, HealthGate<S> gate) {
    Pool<S> pool = context.read();
    List<PoolNode> left = Removal.stillIn(pool, batch);
    keepWitness(pool, left);
    run.perform(pool.retire(left));
    run.progress().removed(batch);
    return gate.pass(batch);
  }

  /** Sees that a node which outlasts {@code leaving} says that a replace-all is under way. */
  private void keepWitness(Pool<S> pool, List<PoolNode> leaving) {
    if (!(context.request().goal() instanceof Goal.ReplaceAll)) {
      return;
    }
    Set<String> ids = leaving.stream().map(PoolNode::id).collect(toSet());
    List<PoolNode> staying =
        pool.nodes().stream()
            .filter(node -> node.node().isPresent() && !ids.contains(node.id()))
            .toList();
    if (Draft.registered(staying).stream().noneMatch(Marks::isWitness)) {
      staying.stream()
          .min(Comparator.comparing(goes::test))
          .flatMap(PoolNode::node)
          .ifPresent(marks::setWitness);
    }
  }

  /** The nodes that still bear marks of a replacement. A replacement by name leaves others' be. */
  private List<ClusterNode> leftovers(Pool<S> pool) {
    return Draft.registered(pool.nodes()).stream()
        .filter(node -> !named && Marks.isInReplacement(node))
        .toList();
  }

  private void clearLeftovers(Pool<S> pool) {
    List<ClusterNode> marked = leftovers(pool);
    marks.release(
        marked.stream().filter(node -> Marks.isChosen(node, Marks.Purpose.REPLACEMENT)).toList(),
        UncordonScope.OURS);
    marks.clearWitnesses(marked);
  }
}
