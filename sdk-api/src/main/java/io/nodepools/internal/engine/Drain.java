package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.ProgressEvent;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.Subscription;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Semaphore;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Empties nodes, by repeating one pass over what is still on them. It holds to these rules:
 *
 * <ul>
 *   <li>Every node is cordoned before any pod is evicted, and so is each that joins meanwhile.
 *   <li>A pod is gone only when the watch says that its UID is gone.
 *   <li>A node's critical pods leave after its others.
 *   <li>A node that only waits on blocked pods gives its turn to the next, and is still retried.
 *   <li>No request outlives the drain: on failure those in flight are allowed to finish, since an
 *       abandoned eviction can use up a budget for minutes.
 * </ul>
 */
final class Drain {
  private static final long NODE_CHECK_NANOS = Duration.ofSeconds(5).toNanos();
  private static final long IDLE_PASS_NANOS = Duration.ofSeconds(1).toNanos();

  private final ClusterPort port;
  private final Run run;
  private final PodRules rules;
  private final Supplier<List<ClusterNode>> targets;
  private final Semaphore wakeUp = new Semaphore(0);
  private final Budgets budgets;
  private final PodLedger ledger;
  private final Evictor evictor;
  private final List<Subscription> watches = new ArrayList<>();
  private final Set<DrainingNode> queued = new LinkedHashSet<>();
  private final Set<DrainingNode> started = new LinkedHashSet<>();
  private long nextNodeCheck;
  private long nextNodeStart;

  private Drain(ClusterPort port, Run run, PodRules rules, Supplier<List<ClusterNode>> targets) {
    this.port = port;
    this.run = run;
    this.rules = rules;
    this.targets = targets;
    this.budgets = new Budgets(port, run);
    this.ledger = new PodLedger(run, rules, budgets, wakeUp);
    this.evictor = new Evictor(port, run, rules, budgets, wakeUp);
  }

  /** Drains what {@code targets} returns, asking it again from time to time and at the end. */
  static void nodes(
      ClusterPort port, Run run, PodRules rules, Supplier<List<ClusterNode>> targets) {
    run.within(
        rules.options().timeout(), "The drain", new Drain(port, run, rules, targets)::toTheEnd);
  }

  /** Drains a fixed set of nodes. One that vanishes, or whose name is reused, counts as drained. */
  static void exactly(ClusterPort port, Run run, PodRules rules, List<ClusterNode> nodes) {
    List<String> names = nodes.stream().map(ClusterNode::name).toList();
    Set<String> uids = nodes.stream().map(ClusterNode::uid).collect(toSet());
    nodes(
        port,
        run,
        rules,
        () ->
            port.nodesNamed(run, names).stream()
                .filter(node -> uids.contains(node.uid()))
                .toList());
  }

  private void toTheEnd() {
    try {
      do {
        run.retrying(this::syncNodes);
      } while (passUntilEmpty());
    } catch (NodepoolException e) {
      evictor.finish();
      throw e.blockers().isEmpty() ? e.withBlockers(whatRemains()) : e;
    } finally {
      evictor.finish();
      watches.forEach(Subscription::close);
    }
  }

  /** Returns whether there was anything to wait for, in which case more nodes may have joined. */
  private boolean passUntilEmpty() {
    boolean waited = false;
    while (true) {
      run.confirmMayWrite();
      evictor.collectReplies();
      queue(ledger.takeChanges());
      if (run.nanos() >= nextNodeCheck) {
        run.retrying(this::syncNodes);
        continue;
      }
      long nextDue = evictor.evict(pass());
      if (queued.isEmpty() && started.isEmpty()) {
        return waited;
      }
      waited = true;
      long now = run.nanos();
      long until = Math.min(nextDue, nextNodeStart > now ? nextNodeStart : Long.MAX_VALUE);
      run.awaitPermit(wakeUp, Math.min(until - now, IDLE_PASS_NANOS));
    }
  }

  /** Cordons and watches the nodes that are new, and forgets those that have vanished. */
  private void syncNodes() {
    List<ClusterNode> nodes = targets.get();
    new Marks(port, run).cordon(nodes);
    for (DrainingNode vanished : ledger.keepOnly(nodes)) {
      queued.remove(vanished);
      started.remove(vanished);
      run.progress().uncordoned(vanished.name());
    }
    List<ClusterNode> joined = nodes.stream().filter(node -> !ledger.tracks(node)).toList();
    if (!joined.isEmpty()) {
      watches.add(
          port.watchPods(run, joined.stream().map(ClusterNode::name).collect(toSet()), ledger));
      queue(ledger.track(joined));
    }
    nextNodeCheck = run.nanos() + NODE_CHECK_NANOS;
  }

  private void queue(List<DrainingNode> nodes) {
    nodes.stream().filter(node -> !started.contains(node)).forEach(queued::add);
  }

  /** Ends the turns that are over, starts the next ones, and returns the pods to evict. */
  private List<LeavingPod> pass() {
    List<LeavingPod> due = new ArrayList<>();
    int busy = 0;
    for (DrainingNode node : List.copyOf(started)) {
      busy += visit(node, due) ? 1 : 0;
    }
    Iterator<DrainingNode> next = queued.iterator();
    while (next.hasNext() && busy < rules.options().parallel() && run.nanos() >= nextNodeStart) {
      DrainingNode node = next.next();
      next.remove();
      started.add(node);
      node.start(run.nanos());
      busy += visit(node, due) ? 1 : 0;
    }
    return due;
  }

  /** Adds the node's due pods, and returns whether it takes up one of the parallel turns. */
  private boolean visit(DrainingNode node, List<LeavingPod> due) {
    Instant now = run.time().now();
    List<LeavingPod> wave = node.currentWave(rules, now);
    if (wave.isEmpty()) {
      started.remove(node);
      if (node.hadEvictions()) {
        nextNodeStart = run.nanos() + Run.toNanos(rules.options().pauseBetweenNodes());
      }
      run.progress()
          .tell(
              ProgressEvent.builder(ProgressEvent.Kind.NODE_DRAINED, "Drained " + node.name())
                  .node(node.name()));
      return false;
    }
    wave.stream().filter(LeavingPod::needsEviction).forEach(due::add);
    return node.holdsTurn(wave, run.nanos(), now);
  }

  private List<Blocker> whatRemains() {
    Instant now = run.time().now();
    return Stream.concat(started.stream(), queued.stream())
        .flatMap(node -> node.remaining(rules, now).stream())
        .flatMap(pod -> pod.blocker(budgets, now).stream())
        .toList();
  }

  static NodepoolException blocked(List<Blocker> blockers) {
    return new NodepoolException(Code.BLOCKED, "The drain cannot go on", blockers);
  }
}
