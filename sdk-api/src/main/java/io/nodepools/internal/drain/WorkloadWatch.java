package io.nodepools.internal.drain;

import static java.util.Objects.requireNonNull;

import io.nodepools.Blocker;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.drain.StoredBaselines.Baseline;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.WorkloadState;
import io.nodepools.internal.run.RunningCall;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one call's account of the workloads that its rollout moves. It holds to these rules:
 *
 * <ul>
 *   <li>A workload's baseline is its ready count before it lost a pod, capped by what its owner
 *       wants now. It is stored before that pod is disturbed, and until the workload is back.
 *   <li>A repeat answers for the baselines that it finds stored.
 *   <li>A rollout that may repair the damage does not: one to another template, or of named nodes.
 * </ul>
 */
public final class WorkloadWatch {
  /** Which workloads a pass of the health gate waits for. */
  public enum Scope {
    /** Their pods may need the room of a node that is still to be replaced. */
    NONE,
    UNCONFIRMED,
    /** All that the call has moved, since a pod may have started and then failed. */
    ALL
  }

  /** Names the rollout that takes all nodes, and so answers for every baseline that is stored. */
  public static final String ALL_NODES = "pool";

  private final ClusterPort port;
  private final RunningCall call;
  private final WorkloadReader reader;
  private final StoredBaselines store;
  private final boolean enabled;
  private final String rollout;
  private final Map<String, Baseline> baselines = new HashMap<>();
  private final Set<String> unconfirmed = new TreeSet<>();
  private final Map<String, Map<String, Baseline>> ofOtherRollouts = new TreeMap<>();
  private final Set<String> draining = new TreeSet<>();
  private final Map<String, Long> missingSince = new HashMap<>();
  private final long recreationNanos;
  private final Map<String, Baseline> givenUp = new TreeMap<>();
  private boolean loaded;
  private @Nullable String lostPermission;

  /** {@code rollout} tells this rollout's baselines from the others in the store. */
  public WorkloadWatch(
      ClusterPort port,
      RunningCall call,
      StoredBaselines store,
      String rollout,
      boolean enabled,
      Duration healthTimeout) {
    this.port = port;
    this.call = call;
    this.reader = WorkloadReader.passingOverForbidden(port, call);
    this.store = store;
    this.rollout = rollout;
    this.enabled = enabled && port.hasAccess();
    this.recreationNanos =
        Math.min(WorkloadReader.RECREATION.toNanos(), RunningCall.toNanos(healthTimeout) / 2);
  }

  /** Whether a workload that this call, or the one that it repeats, has moved may not be back. */
  public boolean hasUnconfirmed() {
    load();
    return !unconfirmed.isEmpty();
  }

  /** Whether the node's turn has begun, in a batch whose workloads are not known to be back. */
  public boolean isDraining(String node) {
    load();
    return draining.contains(node);
  }

  /** Takes and stores the baselines of the workloads of pods that a drain is about to evict. */
  public void beforeEvicting(List<ClusterPod> pods) {
    pods.forEach(pod -> draining.add(pod.node()));
    beforeDisturbing(pods);
  }

  /** Does so ahead of a surge, whose room could start pods that never fitted and will not again. */
  public void beforeSurging(List<PoolNode> batch) {
    // A broken node may go while a workload is short, but not if it recovers during its surge.
    if (!hasUnconfirmed()) {
      draining.addAll(PoolNodes.names(batch));
    }
    beforeDisturbingAllOn(batch);
  }

  /** When a batch goes, the other nodes that are in service have to wait for their turn again. */
  public void beforeEnding(List<PoolNode> batch, List<PoolNode> pool) {
    load();
    Set<String> others = new HashSet<>(draining);
    PoolNodes.names(batch).forEach(others::remove);
    if (!others.isEmpty()) {
      PoolNodes.registered(pool).stream()
          .filter(node -> !node.cordoned() && others.contains(node.name()))
          .forEach(node -> draining.remove(node.name()));
      save();
    }
  }

  private void beforeDisturbing(List<ClusterPod> pods) {
    if (!enabled) {
      return;
    }
    load();
    List<ClusterPod> moving =
        pods.stream()
            .filter(WorkloadReader::isReplaced)
            .filter(pod -> !unconfirmed.contains(pod.workload().orElseThrow()))
            .toList();
    for (WorkloadState now : call.retrying(() -> reader.readFor(moving)).values()) {
      Baseline earlier = baselines.get(now.id());
      int ready = Math.min(now.ready(), now.desired());
      if (earlier != null && (unconfirmed.contains(now.id()) || !hasDeployed(earlier, now))) {
        ready = Math.max(ready, owed(earlier, now));
      }
      if (ready > 0) {
        baselines.put(now.id(), new Baseline(ready, now.strategy().revision()));
        unconfirmed.add(now.id());
      }
    }
    save();
  }

  /** Does the same for the pods on machines that end, or are upgraded, without a drain of ours. */
  public void beforeDisturbingAllOn(List<PoolNode> machines) {
    if (enabled && !machines.isEmpty()) {
      Set<String> nodes = PoolNodes.nameSet(PoolNodes.registered(machines));
      beforeDisturbing(
          call.ifPermitted(() -> port.pods(call, nodes), List.of(), "workloads are not watched"));
    }
  }

  /** Names the workloads that are below their baselines. */
  public List<Blocker> damage(Scope scope) {
    load();
    if (!enabled || scope == Scope.NONE) {
      return List.of();
    }
    Map<String, Baseline> watched = scope == Scope.ALL ? baselines : unconfirmedBaselines();
    Map<String, String> damaged = shortOf(watched);
    if (unconfirmed.addAll(damaged.keySet())) {
      save();
    }
    return damaged.values().stream()
        .map(reason -> Blocker.builder(Blocker.Kind.UNHEALTHY, reason).build())
        .toList();
  }

  /** Notes that the gate has opened on the workloads that were unconfirmed. */
  public void confirm() {
    unconfirmed.clear();
    missingSince.clear();
    if (ofOtherRollouts.isEmpty()) {
      draining.clear();
    }
    save();
  }

  /** Stops answering for what earlier rollouts did. */
  public void giveUp() {
    load();
    givenUp.putAll(unconfirmedBaselines());
    baselines.clear();
    confirm();
  }

  /** Warns of the damage of earlier rollouts that this one has not repaired. */
  public void finish() {
    Map<String, Baseline> earlier = new TreeMap<>(givenUp);
    ofOtherRollouts.values().forEach(earlier::putAll);
    Map<String, String> damaged = enabled ? shortOf(earlier) : Map.of();
    damaged.values().forEach(reason -> call.warn("since an earlier rollout, " + reason));
    if (enabled) {
      ofOtherRollouts.values().forEach(each -> each.keySet().retainAll(damaged.keySet()));
    }
    save();
  }

  private Map<String, String> shortOf(Map<String, Baseline> wanted) {
    Map<String, String> damaged = new TreeMap<>();
    for (WorkloadState now :
        new TreeMap<>(call.retrying(() -> reader.read(wanted.keySet()))).values()) {
      Baseline baseline = requireNonNull(wanted.get(now.id()));
      int owed = mayYetRecreate(baseline, now) ? baseline.ready() : owed(baseline, now);
      if (now.ready() < owed) {
        damaged.put(now.id(), now.describe(now.ready(), owed));
      } else if (now.ready() < Math.min(baseline.ready(), now.desired())) {
        call.warn(now.id() + " is short of pods, which is put down to a deploy of its owner's");
      }
    }
    return damaged;
  }

  /**
   * An operator does not say how many pods it wants, so it gets some time to make those it lacks.
   */
  private boolean mayYetRecreate(Baseline baseline, WorkloadState now) {
    if (now.replicas().isPresent()
        || now.kind().equals("Job")
        || now.live() >= baseline.ready()
        || !baselines.containsKey(now.id())) {
      missingSince.remove(now.id());
      return false;
    }
    if (call.nanos() - missingSince.computeIfAbsent(now.id(), id -> call.nanos())
        < recreationNanos) {
      return true;
    }
    call.warn(
        "%s had %s ready and now has %s in all; taken as scaled down by its owner"
            .formatted(now.id(), Text.count(baseline.ready(), "pod"), now.live()));
    baselines.put(now.id(), new Baseline(now.live(), baseline.revision()));
    return false;
  }

  /** What the workload's owner has scaled down, or takes down for a deploy, is no damage. */
  private static int owed(Baseline baseline, WorkloadState now) {
    // A pod that no node can take is more likely the rollout's doing than the deploy's.
    int spared =
        hasDeployed(baseline, now) && !now.unschedulable() ? now.strategy().maxUnavailable() : 0;
    return Math.min(baseline.ready(), now.desired() - spared);
  }

  private static boolean hasDeployed(Baseline baseline, WorkloadState now) {
    return !baseline.revision().equals(now.strategy().revision());
  }

  private Map<String, Baseline> unconfirmedBaselines() {
    Map<String, Baseline> some = new TreeMap<>();
    unconfirmed.forEach(id -> some.put(id, requireNonNull(baselines.get(id))));
    return some;
  }

  private void load() {
    if (loaded) {
      return;
    }
    stored(
        () ->
            store
                .load()
                .forEach(
                    (owner, found) -> {
                      if (rollout.equals(ALL_NODES) || rollout.equals(owner)) {
                        found.forEach(
                            (id, baseline) ->
                                baselines.merge(
                                    id,
                                    baseline,
                                    BinaryOperator.maxBy(
                                        Comparator.comparingInt(Baseline::ready))));
                        unconfirmed.addAll(found.keySet());
                      } else {
                        ofOtherRollouts.put(owner, found);
                      }
                    }));
    stored(() -> draining.addAll(store.loadDrainingNodes()));
    loaded = true;
  }

  private void save() {
    load();
    Map<String, Map<String, Baseline>> all = new TreeMap<>(ofOtherRollouts);
    all.put(rollout, unconfirmedBaselines());
    stored(() -> store.save(all, draining));
    if (lostPermission != null && !unconfirmed.isEmpty()) {
      call.warn(
          "a repeat after a crash will not know how ready the workloads were: " + lostPermission);
    }
  }

  private void stored(Runnable request) {
    try {
      if (port.hasAccess() && lostPermission == null) {
        call.retrying(request);
      }
    } catch (NodepoolException e) {
      if (!RunningCall.isRefusal(e)) {
        throw e;
      }
      lostPermission = e.reason();
    }
  }
}
