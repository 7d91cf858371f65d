package io.nodepools.internal.pool;

import io.nodepools.Capability;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.RolloutOptions;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.drain.Drainer;
import io.nodepools.internal.drain.NodeMarker;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.run.RunningCall;
import io.nodepools.spi.Pool;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Replaces nodes in batches: start replacements, check health, drain, end the old machines, check
 * health. It holds to these rules:
 *
 * <ul>
 *   <li>The desired size is read for each batch and never written, so an autoscaler may change it.
 *   <li>At most {@code maxSurge} nodes are surplus, and at most {@code maxUnavailable} are taken
 *       out of service without a ready replacement.
 *   <li>Nothing that is serving is disturbed until the gate has passed, and a failed gate or drain
 *       ends the call with that batch's machines still running, unless the pool asks to go on.
 *   <li>While a workload is not known to be back, only nodes that are out of service already go.
 * </ul>
 */
final class ReplacingRollout<S> {
  private final PoolContext<S> context;
  private final MachineRemoval<S> removal;
  private final Predicate<PoolNode> goes;
  private final Optional<RolloutTarget<S>> target;
  private final RunningCall call;
  private final NodeMarker marker;
  private final boolean named;
  private final Set<String> retired = new HashSet<>();

  /** {@code target} is absent where the machines that go are a fixed set. */
  ReplacingRollout(
      PoolContext<S> context,
      MachineRemoval<S> removal,
      Predicate<PoolNode> goes,
      Optional<RolloutTarget<S>> target) {
    this.context = context;
    this.removal = removal;
    this.goes = goes;
    this.target = target;
    this.call = context.call();
    this.marker = context.marker();
    this.named = context.request().goal() instanceof Goal.Replace;
  }

  void draft(PlanDraft draft, Pool<S> pool, List<PoolNode> going) {
    TurnOrder order = new TurnOrder(context, new StartupTaints(context, pool, going));
    // Those that an earlier rollout chose and this one spares are given back at its end.
    draft.affects(
        pool.nodes().stream()
            .filter(node -> !named && NodeMarks.isChosen(node, Purpose.REPLACEMENT))
            .toList());
    if (going.isEmpty()) {
      // The last batch of an earlier call may have gone without its replacements being confirmed.
      if (!pool.repair().isEmpty()
          || context.unreadiness(pool).isPresent()
          || !leftovers(pool).isEmpty()
          || context.workloads().hasUnconfirmed()) {
        draft.addForeground(
            "Check the pool's health and clear the marks of an earlier replacement",
            () -> run(order));
      }
      return;
    }
    BatchSizes sizes = sizes(pool, order);
    if (pool.machinesInService().isEmpty()) {
      context.requireAccess("check the health of new nodes");
    }
    List<PoolNode> ordered = order.sorted(going);
    List<List<PoolNode>> batches = sizes.batches(ordered);
    removal.announce(draft, ordered);
    context
        .drainer(Purpose.REPLACEMENT)
        .ifPresent(
            drainer ->
                drainer.foresee(
                    draft, batches, sizes.surge(), () -> ExpectedNodes.of(context, pool)));
    draft.addForeground(
        String.format(
            Locale.ROOT,
            "Replace %s in %s, one node first (max surge %d, max unavailable %d), checking health"
                + " between them",
            Text.count(going.size(), "node"),
            batches.size() == 1 ? "1 batch" : batches.size() + " batches",
            sizes.surge(),
            sizes.unavailable()),
        () -> run(order));
  }

  private BatchSizes sizes(Pool<S> pool, TurnOrder order) {
    boolean canSurge =
        context.driver().backend().capabilities().contains(Capability.SURGE) && pool.canSurge();
    RolloutOptions options = context.request().rollout();
    if (!canSurge && BatchSizes.needsSurge(options)) {
      throw new NodepoolException(
          Code.UNSUPPORTED,
          "Pool "
              + context.name()
              + " cannot surge, so maxSurge must be 0 and maxUnavailable above 0");
    }
    return BatchSizes.of(options, canSurge, pool.summary().size().desired(), order);
  }

  private void run(TurnOrder order) {
    Pool<S> pool = context.read();
    if (target.isPresent()) {
      target.get().begin(pool);
    }
    MachineFilter inTurn = new MachineFilter(goes, order);
    List<PoolNode> going = List.copyOf(inTurn.select(pool.nodes()));
    call.requireApproved(going);
    call.batches().remaining(going.size());
    going.stream().filter(PoolNode::surplus).forEach(node -> call.progress().surplus(node.name()));
    HealthGate<S> gate =
        new HealthGate<>(
            context,
            goes.or(alreadyBroken(pool, going, order)),
            pool.outlastsFailedGate(),
            order.taints(),
            now -> order.scopeBefore(inTurn.select(now.nodes())));
    Consumer<Pool<S>> keepSurgeNodes = surgeNodeKeeper(pool, going);
    Consumer<Pool<S>> keepEarlierOnes =
        going.stream().anyMatch(PoolNode::surplus) ? keepSurgeNodes : reading -> {};
    marker.choose(PoolNodes.registered(going), Purpose.REPLACEMENT);
    keepReplacingAll(context::read, List.of());
    // A machine with no Node holds no pods, and may be one whose removal was cut off.
    List<PoolNode> unregistered = going.stream().filter(node -> node.node().isEmpty()).toList();
    if (pool.machinesInService().isPresent()) {
      // Here a missing Node says nothing, so every machine waits for its turn.
      pool = pass(gate, List.of(), keepEarlierOnes);
    } else if (!unregistered.isEmpty()) {
      pool = retire(unregistered, context.drainer(Purpose.REPLACEMENT), gate);
    } else if (going.isEmpty() || order.isUsable(going.get(0))) {
      pool = pass(gate, List.of(), keepEarlierOnes);
    }
    for (boolean first = true; !inTurn.select(pool.nodes()).isEmpty(); first = false) {
      Collection<PoolNode> left = inTurn.select(pool.nodes());
      BatchSizes sizes = sizes(pool, order);
      List<PoolNode> batch = sizes.nextBatch(order.eligible(left), first);
      call.requireApproved(batch);
      call.batches().remaining(left.size());
      // A node that is half done is finished first, or it would stay out of service.
      if (batch.stream().noneMatch(node -> node.surplus() || isCordoned(node))) {
        stopIfAsked(pool);
      }
      Pool<S> before = pool;
      List<PoolNode> surged = sizes.toSurge(batch, left);
      pool = call.batches().run(() -> replace(before, batch, surged, order, gate, keepSurgeNodes));
    }
    call.batches().remaining(0);
    context.workloads().finish();
    clearLeftovers(pool);
  }

  private Pool<S> replace(
      Pool<S> before,
      List<PoolNode> batch,
      List<PoolNode> surged,
      TurnOrder order,
      HealthGate<S> gate,
      Consumer<Pool<S>> keepSurgeNodes) {
    Pool<S> pool = before;
    marker.choose(PoolNodes.registered(batch), Purpose.REPLACEMENT);
    if (!surged.isEmpty()) {
      if (pool.machinesInService().isEmpty()) {
        context.workloads().beforeSurging(batch);
      }
      call.perform(pool.surge(surged));
      surged.forEach(node -> call.progress().surplus(node.name()));
      pool = pass(gate, List.of(), keepSurgeNodes);
      order.requireStillEligible(batch, pool);
    }
    return retire(batch, drain(pool, PoolNodes.stillIn(pool.nodes(), batch)), gate);
  }

  private static boolean isCordoned(PoolNode machine) {
    return machine.node().filter(NodeMarks::isCordonedForAChange).isPresent();
  }

  /**
   * The new nodes have their pods by now, so the autoscaler may have them until the call is
   * repeated.
   */
  private void stopIfAsked(Pool<S> pool) {
    NodepoolException stop = call.batches().stop().orElse(null);
    if (stop != null) {
      marker.stopKeeping(PoolNodes.registered(pool.nodes()));
      throw stop;
    }
  }

  /**
   * A surge node stays empty until its batch is drained, and an autoscaler would take it away. A
   * repeat cannot tell it from the other nodes that stay, so that of a whole pool keeps them all.
   */
  private Consumer<Pool<S>> surgeNodeKeeper(Pool<S> first, List<PoolNode> going) {
    boolean resumed = !named && going.stream().anyMatch(PoolNode::surplus);
    Set<String> old = PoolNodes.ids(resumed ? going : first.nodes());
    MachineFilter unkept =
        new MachineFilter(
            machine ->
                !old.contains(machine.id())
                    && machine.node().flatMap(NodeMarks::keepingForRollout).isPresent());
    return pool ->
        marker.keepForRollout(PoolNodes.registered(List.copyOf(unkept.select(pool.nodes()))));
  }

  private Pool<S> pass(HealthGate<S> gate, List<PoolNode> ended, Consumer<Pool<S>> onReading) {
    Pool<S> pool = gate.pass(ended, onReading);
    target.ifPresent(
        found -> {
          found.finished(ended);
          found.check(pool);
        });
    return pool;
  }

  /** Replacing one broken node by name must not wait for the pool's other broken nodes. */
  private Predicate<PoolNode> alreadyBroken(Pool<S> pool, List<PoolNode> going, TurnOrder order) {
    if (!named || going.isEmpty() || going.stream().anyMatch(order::isUsable)) {
      return node -> false;
    }
    Set<String> broken =
        PoolNodes.ids(pool.nodes().stream().filter(node -> !order.isUsable(node)).toList());
    return node -> broken.contains(node.id());
  }

  /** Returns the drainer, unless the caller has chosen to end the batch with pods on it. */
  private Optional<Drainer> drain(Pool<S> pool, List<PoolNode> batch) {
    try {
      if (context.request().drain().isEmpty() && pool.machinesInService().isEmpty()) {
        context.workloads().beforeDisturbingAllOn(batch);
      }
      call.perform(pool.beforeDrain(batch));
      return context.drainer(Purpose.REPLACEMENT).filter(drainer -> evict(drainer, pool, batch));
    } catch (NodepoolException failure) {
      try {
        call.perform(pool.afterFailedDrain(batch));
      } catch (NodepoolException e) {
        call.warn(
            "what was done to prepare "
                + Text.nodes(PoolNodes.names(batch))
                + " for the drain is not undone: "
                + e.reason());
      }
      throw failure;
    }
  }

  /** Returns whether the batch was emptied. */
  private boolean evict(Drainer drainer, Pool<S> pool, List<PoolNode> batch) {
    try {
      context.drainBatch(drainer, batch);
      return true;
    } catch (NodepoolException e) {
      boolean drainTimedOut = e.code() == Code.TIMEOUT && !call.remaining().isZero();
      if (!drainTimedOut || !pool.outlastsFailedDrain()) {
        throw e;
      }
      call.warn(
          "ending "
              + Text.nodes(PoolNodes.names(batch))
              + " although the drain timed out: "
              + Text.some(e.blockers()));
      return false;
    }
  }

  private Pool<S> retire(List<PoolNode> batch, Optional<Drainer> drainer, HealthGate<S> gate) {
    // Only a gate that warns lets a machine that will not end come round again.
    if (!retired.addAll(PoolNodes.ids(batch))) {
      throw new NodepoolException(
          Code.BACKEND_FAILURE,
          "The backend was asked to end " + Text.nodes(PoolNodes.names(batch)) + ", and has not");
    }
    removal.retire(
        batch,
        drainer,
        pool -> {
          keepReplacingAll(() -> pool, batch);
          context.workloads().beforeEnding(batch, pool.nodes());
        });
    call.removed(PoolNodes.names(batch));
    Pool<S> pool = pass(gate, batch, reading -> {});
    call.progress().finishedBatch();
    return pool;
  }

  /** Keeps the replace-all marker on a node that stays, so that a repeated call can find it. */
  private void keepReplacingAll(Supplier<Pool<S>> reading, List<PoolNode> leaving) {
    if (!(context.request().goal() instanceof Goal.ReplaceAll)) {
      return;
    }
    Set<String> ids = PoolNodes.ids(leaving);
    List<PoolNode> staying =
        reading.get().nodes().stream()
            .filter(node -> node.node().isPresent() && !ids.contains(node.id()))
            .toList();
    if (PoolNodes.registered(staying).stream().noneMatch(NodeMarks::saysReplacingAll)) {
      // The marker says that unmarked nodes are new, and an uncordon may have unmarked old ones.
      marker.choose(
          PoolNodes.registered(staying.stream().filter(goes).toList()).stream()
              .filter(node -> !NodeMarks.awaitsReplacement(node))
              .toList(),
          Purpose.REPLACEMENT);
      staying.stream()
          .min(Comparator.comparing(goes::test))
          .flatMap(PoolNode::node)
          .ifPresent(node -> context.port().edit(call, node, NodeMarks.SET_REPLACING_ALL));
    }
  }

  /** The nodes that still bear marks of a replacement. A replacement by name leaves others' be. */
  private List<ClusterNode> leftovers(Pool<S> pool) {
    return PoolNodes.registered(pool.nodes()).stream()
        .filter(
            node -> NodeMarks.isKeptForRollout(node) || (!named && NodeMarks.isInReplacement(node)))
        .toList();
  }

  private void clearLeftovers(Pool<S> pool) {
    List<ClusterNode> marked = leftovers(pool);
    // Once the replace-all marker has gone, a repeat starts afresh.
    clear(marked.stream().filter(node -> !NodeMarks.saysReplacingAll(node)).toList());
    clear(marked.stream().filter(NodeMarks::saysReplacingAll).toList());
  }

  private void clear(List<ClusterNode> marked) {
    Predicate<ClusterNode> chosen = node -> !named && NodeMarks.isChosen(node, Purpose.REPLACEMENT);
    marker.release(marked.stream().filter(chosen).toList(), Purpose.REPLACEMENT);
    call.forEach(
        marked.stream().filter(chosen.negate()).toList(),
        node -> context.port().edit(call, node, NodeMarks.endingRollout(node, !named)));
  }
}
