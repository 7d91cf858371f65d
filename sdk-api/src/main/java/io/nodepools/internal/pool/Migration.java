package io.nodepools.internal.pool;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.Size;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.drain.Drainer;
import io.nodepools.internal.drain.NodeMarker;
import io.nodepools.internal.drain.WorkloadWatch;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.plan.PlanRunner;
import io.nodepools.internal.run.ReplanException;
import io.nodepools.internal.run.RunningCall;
import io.nodepools.spi.NodeEdit;
import io.nodepools.spi.Pool;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/**
 * Empties one pool into another, in batches: grow the destination, check its health, drain, wait
 * for the workloads, remove. One migration serves every round of one call, and holds to these
 * rules:
 *
 * <ul>
 *   <li>The destination grows by one machine for each node that goes, and never twice for one: the
 *       node is marked first with the count that includes its successor.
 *   <li>A machine ends only once its pods are back elsewhere, so a failure leaves it there to go
 *       back to.
 *   <li>The reverse of an unfinished migration puts that one's nodes back into service, and takes
 *       them for successors.
 * </ul>
 */
final class Migration<S> {
  private final PoolContext<S> source;
  private final PoolContext<S> destination;
  private final MachineRemoval<S> removal;
  private final RunningCall call;
  private final NodeMarker marker;
  private final Set<String> ended = new HashSet<>();
  private final Set<String> seen = new HashSet<>();
  private String destinationFacts = "";
  private int mostNodes;

  Migration(PoolContext<S> source, MachineRemoval<S> removal, String to) {
    this.source = source;
    this.destination = source.forPool(to);
    this.removal = removal;
    this.call = source.call();
    this.marker = source.marker();
  }

  /** What a plan knows the destination by, as of the latest round. */
  String destinationFacts() {
    return destinationFacts;
  }

  void draft(PlanDraft draft, Pool<S> from) {
    source.requireAccess("drain nodes");
    Pool<S> to =
        (draft.isPreview() ? destination.findToPlan() : destination.findSettled())
            .orElseThrow(() -> PoolContext.notFound(destination.name()));
    if (!to.nodesCanJoin()) {
      throw new NodepoolException(
          Code.UNSUPPORTED,
          "The machines of pool "
              + destination.name()
              + " do not join the cluster by themselves, so they can take no pods");
    }
    destinationFacts = PoolFacts.of(source.driver().backend(), to).digestOfTemplate();
    TurnOrder order = new TurnOrder(source, new StartupTaints(source, from, List.of()));
    List<PoolNode> going = order.sorted(from.nodes());
    // So that an autoscaler which keeps adding to the old pool cannot keep the call going.
    if (mostNodes == 0) {
      mostNodes = 2 * going.size() + 10;
      seen.addAll(PoolNodes.ids(going));
    }

    Size size = to.summary().size();
    List<PoolNode> waiting = withoutSuccessor(going);
    int desired =
        promised(from, to) + waiting.size() - Math.min(waiting.size(), returning(from, to));
    Size grown =
        size.isPinned()
            ? Size.of(desired)
            : Size.of(size.min(), desired, Math.max(desired, size.max()));
    if (!size.isPinned() && desired > size.max()) {
      draft.block(
          Blocker.Kind.BOUNDS,
          "pool %s needs %s nodes for that, and its maximum is %s; raise it with a scale to a Size"
              .formatted(destination.name(), desired, size.max()));
    } else if (desired > size.desired()) {
      removal.checkPossible(to, List.of(), grown);
    }
    Size empty = lowered(from.summary().size(), 0);
    PoolFields<S> fields = new PoolFields<>(source, draft);
    fields.size("size", from.summary().size(), empty);
    if (draft.isPreview() || !source.request().rollout().includeAddedNodes()) {
      fields.size("to.size", size, grown);
    }

    List<PoolNode> marked =
        to.nodes().stream()
            .filter(node -> node.node().filter(NodeMarks::isInReplacement).isPresent())
            .toList();
    if (!marked.isEmpty()) {
      draft.affects(marked);
      draft.add(
          "Put " + Text.nodes(PoolNodes.names(marked)) + " back into service", this::turnBack);
    }
    if (!going.isEmpty()) {
      removal.checkPossible(from, going, empty);
      removal.announce(draft, going);
      BatchSizes sizes = sizes(from, order);
      List<List<PoolNode>> batches = sizes.batches(going);
      drainer().foresee(draft, batches, sizes.surge(), () -> ExpectedNodes.of(source, from, to));
      draft.addForeground(
          "Move %s to pool %s in %s, one node first: grow it, drain, check the workloads and remove"
              .formatted(
                  Text.count(going.size(), "node"),
                  destination.name(),
                  batches.size() == 1 ? "1 batch" : batches.size() + " batches"),
          () -> run(order));
    } else if (!empty.equals(from.summary().size())
        || !kept(to).isEmpty()
        || source.workloads().hasUnconfirmed()) {
      draft.addForeground(
          "Check the health of pool " + destination.name() + " and finish the migration",
          () -> run(order));
    }
  }

  /** The destination's desired count, with every successor that a mark has promised. */
  private int promised(Pool<S> from, Pool<S> to) {
    return Math.max(
        to.summary().size().desired(), promises(from, destination.name()).max().orElse(0));
  }

  private static IntStream promises(Pool<?> pool, String to) {
    return PoolNodes.registered(pool.nodes()).stream()
        .flatMapToInt(node -> NodeMarks.successorAt(node, to).stream());
  }

  /**
   * A machine with no Node holds no pods. A surplus one counts, since its surge may have failed.
   */
  private List<PoolNode> withoutSuccessor(List<PoolNode> machines) {
    return machines.stream()
        .filter(
            machine ->
                machine
                    .node()
                    .filter(node -> NodeMarks.successorAt(node, destination.name()).isEmpty())
                    .isPresent())
        .toList();
  }

  /**
   * How many nodes of the old pool were started for nodes of the destination that have not gone
   * after all.
   */
  private int returning(Pool<S> from, Pool<S> to) {
    int desired = from.summary().size().desired();
    long started = promises(to, source.name()).filter(count -> count <= desired).count();
    long withoutNode =
        PoolNodes.counted(from.nodes()).stream()
            .filter(machine -> machine.node().isEmpty())
            .count();
    return (int) Math.max(0, started - withoutNode - promises(from, destination.name()).count());
  }

  /** The successors are promised first, since the marks that count them go with the release. */
  private void turnBack() {
    Pool<S> from = source.read();
    Pool<S> to = destination.read();
    NodeEdit promise = NodeMarks.migrating(destination.name(), to.summary().size().desired());
    List<ClusterNode> waiting =
        new ArrayList<>(PoolNodes.registered(withoutSuccessor(from.nodes())));
    // The newest are the ones that were started for them.
    waiting.sort(Comparator.comparing(ClusterNode::name, Text.NATURAL_ORDER.reversed()));
    List<ClusterNode> first = waiting.stream().limit(returning(from, to)).toList();
    marker.choose(first, Purpose.REPLACEMENT);
    first.forEach(node -> source.port().edit(call, node, promise));
    destination.watch(new Goal.Migrate<>(source.name()).rolloutName()).giveUp();
    marker.release(PoolNodes.registered(to.nodes()), Purpose.REPLACEMENT);
  }

  private void run(TurnOrder order) {
    Pool<S> from = source.read();
    Pool<S> to = destination.read();
    StartupTaints taints = new StartupTaints(destination, to, List.of());
    // A repeat cannot tell the successors, which are still empty, from the pool's other nodes.
    Set<String> earlier =
        promises(from, destination.name()).findAny().isPresent()
            ? Set.of()
            : PoolNodes.ids(to.nodes());
    Consumer<Pool<S>> keepSuccessors =
        pool ->
            marker.keepForRollout(
                PoolNodes.registered(
                    pool.nodes().stream().filter(node -> !earlier.contains(node.id())).toList()));
    BatchSizes sizes = sizes(from, order);
    for (boolean first = true; !from.nodes().isEmpty(); first = false, from = readOnceJoined()) {
      List<PoolNode> left = order.sorted(from.nodes());
      call.requireApproved(left);
      call.batches().remaining(left.size());
      // What is half done is finished first, or it would stay out of service.
      List<PoolNode> begun = left.stream().filter(Migration::hasBegun).toList();
      if (begun.isEmpty() && promises(from, destination.name()).findAny().isEmpty()) {
        call.batches()
            .stop()
            .ifPresent(
                stop -> {
                  unkeep();
                  throw stop;
                });
      }
      // The taint steers evicted pods to the destination, and so spares them a second move.
      marker.choose(PoolNodes.registered(left), Purpose.REPLACEMENT);
      List<PoolNode> batch = begun.isEmpty() ? sizes.nextBatch(promisedFirst(left), first) : begun;
      Pool<S> before = from;
      call.batches()
          .run(
              () -> {
                move(
                    before,
                    batch,
                    taints,
                    keepSuccessors,
                    begun.isEmpty() && batch.stream().allMatch(order::isUsable));
                return batch;
              });
      call.progress().finishedBatch();
    }
    call.batches().remaining(0);
    PlanRunner.converge(
        call,
        source.request().title(),
        draft -> {
          Pool<S> pool = source.read();
          if (pool.nodes().isEmpty()) {
            removal.addResize(draft, pool, lowered(pool.summary().size(), 0));
          }
        });
    if (!source.read().nodes().isEmpty()) {
      throw new ReplanException("pool " + source.name() + " has new machines");
    }
    gate(taints, WorkloadWatch.Scope.ALL).pass(List.of());
    source.workloads().finish();
    unkeep();
  }

  /**
   * A machine that has been started since the call began may stand for a node that was lost, and
   * only a Node can be promised a successor.
   */
  private Pool<S> readOnceJoined() {
    Pool<S> pool = source.read();
    Set<String> added = new HashSet<>(PoolNodes.ids(PoolNodes.starting(pool.nodes())));
    added.removeAll(seen);
    if (!seen.addAll(added)) {
      return pool;
    }
    source.awaitJoining(machine -> added.contains(machine.id()));
    return source.read();
  }

  private static boolean hasBegun(PoolNode machine) {
    return machine
        .node()
        .filter(node -> NodeMarks.isMigrating(node) && NodeMarks.isCordonedForAChange(node))
        .isPresent();
  }

  private static List<PoolNode> promisedFirst(List<PoolNode> machines) {
    return machines.stream()
        .sorted(
            Comparator.comparing(
                machine -> machine.node().filter(node -> !NodeMarks.isMigrating(node)).isPresent()))
        .toList();
  }

  /**
   * {@code serving} says that the batch is in service, so that no workload may be short when its
   * turn comes.
   */
  private void move(
      Pool<S> from,
      List<PoolNode> batch,
      StartupTaints taints,
      Consumer<Pool<S>> keepSuccessors,
      boolean serving) {
    if (ended.size() + batch.size() > mostNodes
        || batch.stream().anyMatch(node -> node.started() && ended.contains(node.id()))) {
      throw source.conflict(
          "pool " + source.name() + " keeps getting new machines. Is an autoscaler growing it?");
    }
    Drainer drainer = drainer();
    if (!PoolNodes.registered(batch).isEmpty()) {
      source.workloads().beforeSurging(batch);
      int desired = grow(from, batch);
      requireSize(
          gate(taints, serving ? WorkloadWatch.Scope.UNCONFIRMED : WorkloadWatch.Scope.NONE)
              .pass(List.of(), keepSuccessors),
          desired);
      // Only the machines that have a successor.
      source.drainBatch(
          drainer, batch.stream().filter(machine -> machine.node().isPresent()).toList());
      requireSize(gate(taints, WorkloadWatch.Scope.UNCONFIRMED).pass(List.of()), 1);
    }
    Pool<S> now = source.findSettled().orElseThrow(() -> PoolContext.notFound(source.name()));
    List<PoolNode> going = PoolNodes.stillIn(now.nodes(), batch);
    if (!going.isEmpty()) {
      removal.remove(
          now,
          going,
          lowered(now.summary().size(), LockedPool.desiredWithout(now, going, 0)),
          Optional.of(drainer));
    }
    ended.addAll(PoolNodes.ids(batch));
    call.await(
        "the removed nodes are gone",
        () -> {
          Pool<S> pool = source.read();
          return ScalePlanner.lingering(pool, going).or(pool::pending);
        });
  }

  /** Returns the desired count that the batch needs. One mark at a time, so that each adds one. */
  private int grow(Pool<S> from, List<PoolNode> batch) {
    LockedPool<S> pool = new LockedPool<>(destination);
    Pool<S> to = pool.read();
    int desired = promised(from, to);
    List<ClusterNode> waiting = PoolNodes.registered(withoutSuccessor(batch));
    Size size = to.summary().size();
    // A mark above the maximum would block every repeat, also once there is room again.
    if (!size.isPinned() && desired + waiting.size() > size.max()) {
      throw new ReplanException("pool " + destination.name() + " has reached its maximum");
    }
    for (ClusterNode node : waiting) {
      source.port().edit(call, node, NodeMarks.migrating(destination.name(), ++desired));
    }
    pool.growTo(to, desired);
    return desired;
  }

  private void requireSize(Pool<S> to, int desired) {
    if (to.summary().size().desired() < desired) {
      throw new ReplanException("somebody has scaled pool " + destination.name() + " in");
    }
  }

  private HealthGate<S> gate(StartupTaints taints, WorkloadWatch.Scope scope) {
    return new HealthGate<>(destination, PoolNode::surplus, false, taints, pool -> scope);
  }

  private void unkeep() {
    marker.stopKeeping(kept(destination.read()));
  }

  private static List<ClusterNode> kept(Pool<?> pool) {
    return PoolNodes.registered(pool.nodes()).stream().filter(NodeMarks::isKeptForRollout).toList();
  }

  private Drainer drainer() {
    return source.drainer(Purpose.REPLACEMENT).orElseThrow();
  }

  private BatchSizes sizes(Pool<S> from, TurnOrder order) {
    return BatchSizes.of(source.request().rollout(), true, from.summary().size().desired(), order);
  }

  private static Size lowered(Size size, int desired) {
    return size.isPinned()
        ? Size.of(desired)
        : Size.of(Math.min(size.min(), desired), desired, size.max());
  }
}
