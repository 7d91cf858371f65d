package io.nodepools.testkit.simulation;

import static java.util.stream.Collectors.toSet;

import io.nodepools.PoolNode;
import io.nodepools.testkit.Write;
import io.nodepools.testkit.internal.RawCluster;
import io.nodepools.testkit.internal.RawCluster.App;
import io.nodepools.testkit.simulation.Violation.Invariant;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/**
 * Checks what one call does to workloads. Like the {@link Observer}, it judges by the fake's state,
 * and excuses what arose after the call's latest reading if that is fresh.
 */
final class WorkloadObserver {
  /** A watch may be silent for 5 seconds, and a drain looks at its pods once a second. */
  private static final long FRESH_NANOS = Duration.ofSeconds(6).toNanos();

  /** A workload as the call last read it, less the pods that the call has evicted since. */
  private record Seen(App app, long runningNanos) {}

  private final CallRecord call;
  private final RawCluster cluster;

  /** Whether an earlier call has left baselines, which may be lower than this one would take. */
  private final boolean resumes;

  private final Map<String, Seen> seen = new HashMap<>();
  private final Map<String, Long> lastUnready = new HashMap<>();
  private final Map<String, Integer> lowestSeen = new HashMap<>();
  private final Map<String, Integer> floors = new HashMap<>();
  private final Map<String, Integer> baselines = new HashMap<>();
  private final Set<String> orphaned = new HashSet<>();
  private final Set<String> cameBack = new HashSet<>();
  private Set<String> owed = Set.of();
  private Set<String> untouched = Set.of();

  WorkloadObserver(CallRecord call, RawCluster cluster) {
    this.call = call;
    this.cluster = cluster;
    this.resumes = cluster.hasBaselines();
  }

  /** Notes the state first, since others may act before the reply arrives. */
  <T> T read(String workload, Supplier<T> request) {
    String id = workload.substring(workload.indexOf(' ') + 1);
    Seen now = new Seen(cluster.apps().get(id), call.runningNanos());
    T reply = request.get();
    baselines.computeIfPresent(id, (key, ready) -> Math.min(ready, now.app().replicas()));
    // What befalls a workload once it is back is not the doing of the batch that moved it.
    if (owed.contains(id)
        && now.app().ready().size() >= Math.min(baselines.get(id), now.app().replicas())) {
      cameBack.add(id);
    }
    seen.put(id, now);
    if (!baselines.containsKey(id) && now.app() != null) {
      lowestSeen.merge(id, ready(now.app()), Math::min);
    }
    return reply;
  }

  void step() {
    if (call.operation().keepsServing()) {
      cluster
          .apps()
          .values()
          .forEach(app -> app.unready().forEach(pod -> lastUnready.put(pod, call.runningNanos())));
    }
  }

  void wrote(Write.Kind kind, String subject, Map<String, App> before, Tally tally) {
    String id = subject.replaceFirst("-[0-9]+$", "");
    App app = before.get(id);
    if (kind == Write.Kind.EDIT_POD && !app.orphans().contains(subject)) {
      tally.count("pods orphaned");
      orphaned.add(subject);
      floors.put(subject, Math.min(owned(app), owned(seen.get(id).app())));
    } else if (kind == Write.Kind.EVICT_POD && app != null) {
      evicted(id, subject, app, tally);
    } else if (kind == Write.Kind.TERMINATE_NODE || kind == Write.Kind.UNCORDON) {
      owed = Set.copyOf(baselines.keySet());
      untouched = inService(cluster.machines());
    } else if (kind == Write.Kind.UPDATE_POOL && sawItScaledToNothing()) {
      // An ensure goes on to raise such a pool to its minimum.
      baselines.clear();
      owed = Set.of();
    } else if (kind == Write.Kind.CORDON
        && untouched.contains(subject)
        && call.poolReading()
            .filter(pool -> inService(pool.machines()).contains(subject))
            .isPresent()) {
      checkBack(owed.stream().filter(each -> !cameBack.contains(each)).collect(toSet()), tally);
      owed = Set.of();
    }
  }

  void succeeded(Tally tally) {
    if (!sawItScaledToNothing()) {
      checkBack(baselines.keySet(), tally);
    }
  }

  /** Whoever has done that answers for the pods. A migration does it itself. */
  private boolean sawItScaledToNothing() {
    return call.operation().kind() != Operation.Kind.MIGRATE
        && call.poolReading().filter(pool -> pool.size().desired() == 0).isPresent();
  }

  /** The call has returned or thrown, and has not said that it may have left a pod behind. */
  void ended() {
    cluster
        .apps()
        .values()
        .forEach(
            app ->
                check(
                    Invariant.NO_EXTRA_PODS,
                    Collections.disjoint(app.orphans(), orphaned),
                    () -> "the call left " + app.orphans()));
  }

  private void evicted(String id, String pod, App app, Tally tally) {
    cameBack.remove(id);
    Optional<Seen> reading = Optional.ofNullable(seen.get(id));
    if (call.operation().kind().watchesWorkloads()) {
      int ready =
          Math.min(ready(app), resumes ? 0 : lowestSeen.getOrDefault(id, Integer.MAX_VALUE));
      baselines.putIfAbsent(id, ready);
    }
    if (call.operation().keepsServing() && app.ready().contains(pod) && !canSpare(app, pod)) {
      boolean justStarted =
          call.runningNanos() - lastUnready.getOrDefault(pod, -FRESH_NANOS - 1) <= FRESH_NANOS;
      boolean sawItSpared =
          reading
              .filter(found -> call.runningNanos() - found.runningNanos() <= FRESH_NANOS)
              .filter(found -> canSpare(found.app(), pod))
              .isPresent();
      check(
          Invariant.KEEPS_SERVING,
          justStarted || sawItSpared,
          () -> pod + " was evicted from " + app);
      tally.count("excused: " + Invariant.KEEPS_SERVING);
    }
    reading.ifPresent(found -> found.app().ready().remove(pod));
  }

  private boolean canSpare(App app, String pod) {
    if (!app.isDeployment()) {
      return app.ready().size() >= app.replicas();
    }
    // Only the call that orphaned a pod knows how many were ready then.
    return app.orphans().contains(pod)
        && app.ready().size() > Math.min(app.replicas(), floors.getOrDefault(pod, 0));
  }

  private void checkBack(Set<String> workloads, Tally tally) {
    for (String id : workloads) {
      tally.count("workloads checked after a batch");
      Seen last = seen.get(id);
      check(
          Invariant.WORKLOADS_COME_BACK,
          last != null
              && last.app().ready().size() >= Math.min(baselines.get(id), last.app().replicas()),
          () -> id + " had " + baselines.get(id) + " ready, and was last seen as " + last);
    }
  }

  private static int ready(App app) {
    return Math.min(app.replicas(), app.ready().size());
  }

  private static int owned(App app) {
    return (int)
        Math.min(
            app.replicas(),
            app.ready().stream().filter(pod -> !app.orphans().contains(pod)).count());
  }

  private static Set<String> inService(List<PoolNode> machines) {
    return machines.stream()
        .filter(machine -> machine.ready() && !machine.node().orElseThrow().cordoned())
        .map(PoolNode::name)
        .collect(toSet());
  }

  private static void check(Invariant invariant, boolean holds, Supplier<String> detail) {
    if (!holds) {
      throw new Violation(invariant, detail.get());
    }
  }
}
