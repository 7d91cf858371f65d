package io.nodepools.internal.drain;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import io.nodepools.Blocker;
import io.nodepools.ProgressEvent;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.NodeAffinity;
import io.nodepools.internal.port.WorkloadState;
import io.nodepools.internal.run.RunningCall;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;

/**
 * Holds a drain's pods back until their workloads can spare them. It holds to these rules:
 *
 * <ul>
 *   <li>A Deployment's pod is first orphaned, so that its ReplicaSet starts another while it keeps
 *       serving. It goes once the workload is as ready without it as it was with it.
 *   <li>Any other ready pod goes only while all of its workload's pods are ready, one at a time.
 *   <li>Each decision rests on a reading that began after the workload's last eviction was
 *       answered, and on marks that the pods bear. So a repeat or a rival decides alike.
 * </ul>
 */
final class WorkloadPacer {
  private static final long FASTEST_POLL_NANOS = Duration.ofMillis(400).toNanos();
  private static final long SLOWEST_POLL_NANOS = Duration.ofSeconds(4).toNanos();

  private static final long OLDEST_READING_NANOS = Duration.ofSeconds(5).toNanos();

  /** What is known of one workload between two readings. */
  private static final class Pace {
    private final Set<LeavingPod> cleared = new HashSet<>();
    private long nextReading;
    private long changedAt;
    private long gainedAt;
    private int ownedReady = -1;
    private int mostReady;
    private int pods;
  }

  private final ClusterPort port;
  private final RunningCall call;
  private final PodRules rules;
  private final SurgeRules surge;
  private final Map<String, Pace> paces = new HashMap<>();
  private final Set<String> nodesWithOrphans;
  private long lastRoundTook;

  /** {@code nodesWithOrphans} gets each node before a pod on it is orphaned. */
  WorkloadPacer(
      ClusterPort port,
      RunningCall call,
      PodRules rules,
      Budgets budgets,
      Set<String> nodesWithOrphans) {
    this.nodesWithOrphans = nodesWithOrphans;
    this.port = port;
    this.call = call;
    this.rules = rules;
    this.surge = new SurgeRules(port, call, rules, budgets);
  }

  /** Takes out the pods that have to wait, and returns when it is next worth looking at them. */
  long holdBack(List<LeavingPod> due) {
    long freshUntil = call.nanos() + longestFreshRound();
    if (rules.needsVolumes()) {
      rules.volumes().load(due.stream().map(LeavingPod::pod).toList());
    }
    due.removeIf(this::isLeftToFinish);
    Map<String, List<LeavingPod>> waiting = new TreeMap<>();
    for (LeavingPod leaving : due) {
      ClusterPod pod = leaving.pod();
      // A pod may have lost the mark for which it was awaited.
      rules
          .objection(pod)
          .ifPresent(
              objection -> {
                throw Drain.blocked(List.of(objection));
              });
      if (rules.isPaced(pod)) {
        waiting.computeIfAbsent(pod.workload().orElseThrow(), id -> new ArrayList<>()).add(leaving);
      } else {
        leaving.letGo();
      }
    }
    if (waiting.isEmpty()) {
      return Long.MAX_VALUE;
    }
    call.retrying(() -> decideThoseDue(waiting));
    Set<LeavingPod> held = new HashSet<>();
    long next = Long.MAX_VALUE;
    for (Map.Entry<String, List<LeavingPod>> workload : waiting.entrySet()) {
      Pace pace = pace(workload.getKey());
      workload.getValue().stream().filter(pod -> !pace.cleared.contains(pod)).forEach(held::add);
      // The reply to an eviction in flight wakes the drain.
      if (pace.cleared.stream().noneMatch(LeavingPod::isInFlight)) {
        next = Math.min(next, pace.nextReading);
      }
    }
    due.removeIf(held::contains);
    // An unready pod goes unpaced, and may have come to serve during an outage or a stall.
    if (call.nanos() > freshUntil && due.removeIf(leaving -> !leaving.pod().ready())) {
      return call.nanos();
    }
    return next;
  }

  private boolean isLeftToFinish(LeavingPod leaving) {
    // On a dead node nothing finishes.
    Optional<String> why =
        rules.reasonToAwait(leaving.pod()).filter(reason -> leaving.node().ready());
    why.ifPresent(reason -> hold(leaving, Blocker.Kind.UNFINISHED_POD, reason));
    return why.isPresent();
  }

  private void decideThoseDue(Map<String, List<LeavingPod>> waiting) {
    List<String> toRead =
        waiting.keySet().stream()
            .filter(id -> call.nanos() >= pace(id).nextReading)
            .filter(id -> pace(id).cleared.stream().noneMatch(LeavingPod::isInFlight))
            .toList();
    long began = call.nanos();
    Map<String, WorkloadState> read =
        new WorkloadReader(port, call)
            .readFor(
                toRead.stream().map(id -> requireNonNull(waiting.get(id)).get(0).pod()).toList());
    Map<ClusterPod, Integer> toOrphan = new LinkedHashMap<>();
    for (String id : toRead) {
      Pace pace = pace(id);
      List<LeavingPod> pods = requireNonNull(waiting.get(id));
      WorkloadState workload = read.get(id);
      pace.cleared.clear();
      if (workload == null) {
        pace.cleared.addAll(pods);
      } else {
        note(pace, workload);
        decide(pace, workload, pods, toOrphan);
      }
      pace.cleared.forEach(LeavingPod::letGo);
      long unchangedFor = call.nanos() - pace.changedAt;
      pace.nextReading =
          call.nanos()
              + Math.max(FASTEST_POLL_NANOS, Math.min(SLOWEST_POLL_NANOS, unchangedFor / 24));
    }
    toOrphan.keySet().forEach(pod -> nodesWithOrphans.add(pod.node()));
    call.forEach(
        toOrphan.entrySet(), each -> port.workloads().orphan(call, each.getKey(), each.getValue()));
    long took = call.nanos() - began;
    if (took > longestFreshRound()) {
      paces.values().forEach(pace -> pace.cleared.clear());
    }
    if (!toRead.isEmpty()) {
      lastRoundTook = took;
    }
  }

  /** One slow round may be a stall, and its readings old. If all are slow, the server is. */
  private long longestFreshRound() {
    return OLDEST_READING_NANOS + 4 * lastRoundTook;
  }

  private void note(Pace pace, WorkloadState workload) {
    int ownedReady = workload.ownedReady();
    int pods = workload.live() + workload.terminating();
    if (ownedReady != pace.ownedReady || pods != pace.pods) {
      pace.changedAt = call.nanos();
    }
    if (ownedReady > pace.ownedReady) {
      pace.gainedAt = call.nanos();
    }
    pace.ownedReady = ownedReady;
    pace.pods = pods;
    pace.mostReady = Math.max(pace.mostReady, workload.ready());
  }

  private void decide(
      Pace pace, WorkloadState workload, List<LeavingPod> pods, Map<ClusterPod, Integer> toOrphan) {
    Set<String> orphans = uids(workload.orphans());
    boolean settled =
        call.nanos() - pace.gainedAt >= RunningCall.toNanos(workload.strategy().minReady());
    int keepReady = keepReady(workload);
    List<ClusterPod> ready = readyOrphans(workload);
    int spare = settled ? Math.max(0, Math.min(ready.size(), workload.ready() - keepReady)) : 0;
    // In the order of their names, so that two drains never both take the one spare pod.
    Set<String> replaced = uids(ready.subList(0, spare));
    // An orphan that has its replacement and is not ours to evict is what a crashed drain left.
    Set<String> ours = uids(pods.stream().map(LeavingPod::pod).toList());
    long surgeLeft =
        workload.surgeLeft() + replaced.stream().filter(uid -> !ours.contains(uid)).count();
    List<LeavingPod> alone = new ArrayList<>();
    for (LeavingPod leaving : pods) {
      ClusterPod pod = leaving.pod();
      if (replaced.contains(pod.uid())) {
        pace.cleared.add(leaving);
      } else if (orphans.contains(pod.uid())) {
        hold(leaving, Blocker.Kind.UNHEALTHY, "its replacement is not ready" + cause(workload));
      } else if (surge.obstacle(pod, workload).isPresent()) {
        alone.add(leaving);
      } else if (surgeLeft-- > 0) {
        toOrphan.put(pod, Math.max(keepReady, Math.min(workload.desired(), pace.ownedReady)));
        hold(leaving, Blocker.Kind.UNHEALTHY, "its replacement is not ready");
      } else {
        hold(
            leaving,
            Blocker.Kind.UNHEALTHY,
            workload.id() + " has used up its maxSurge" + cause(workload));
      }
    }
    if (rules.options().onePodAtATime()) {
      clearOne(pace, workload, alone, settled);
    } else {
      pace.cleared.addAll(alone);
    }
  }

  private void clearOne(Pace pace, WorkloadState workload, List<LeavingPod> pods, boolean settled) {
    boolean mayBeRecreating =
        workload.replicas().isEmpty()
            && call.nanos() - pace.changedAt < WorkloadReader.RECREATION.toNanos();
    int wanted =
        mayBeRecreating ? Math.max(pace.mostReady, workload.desired()) : workload.desired();
    boolean whole = settled && workload.ready() >= wanted && pace.cleared.isEmpty();
    // Longest waiting first, so that one which the server refuses holds up no other.
    pods.sort(Comparator.comparingLong(LeavingPod::notBefore));
    for (LeavingPod leaving : pods) {
      if (!whole) {
        hold(
            leaving,
            Blocker.Kind.UNHEALTHY,
            "its pods go one at a time, and "
                + workload.describe(workload.ready(), wanted)
                + "; see onePodAtATime");
      } else if (isCutOffFromItsVolume(leaving.pod())) {
        hold(leaving, Blocker.Kind.NO_ROOM, "no node in service can take it with its volumes");
      } else {
        pace.cleared.add(leaving);
        whole = false;
      }
    }
  }

  /** The plan could not know the zone that a new node would get. */
  private boolean isCutOffFromItsVolume(ClusterPod pod) {
    PodNeeds needs = rules.volumes().needs(pod);
    return rules.options().requireRoom()
        && !needs.volumes().stream().allMatch(NodeAffinity.ANY::equals)
        && port.nodesMatching(call, "").stream()
            .noneMatch(node -> PodNeeds.isInService(node) && needs.areMetBy(node));
  }

  private void hold(LeavingPod leaving, Blocker.Kind kind, String reason) {
    Blocker blocker = PodRules.blocker(kind, leaving.pod(), reason, List.of());
    if (leaving.hold(blocker)) {
      call.progress()
          .tell(
              ProgressEvent.builder(ProgressEvent.Kind.WAITING, "Waiting: " + blocker)
                  .node(leaving.pod().node())
                  .pod(leaving.pod().id()));
    }
  }

  private Pace pace(String workload) {
    return paces.computeIfAbsent(workload, id -> new Pace());
  }

  private static int keepReady(WorkloadState workload) {
    int marked =
        workload.orphans().stream()
            .mapToInt(pod -> pod.orphan().orElseThrow().keepReady())
            .max()
            .orElse(0);
    return Math.min(marked, workload.desired());
  }

  private static List<ClusterPod> readyOrphans(WorkloadState workload) {
    return workload.orphans().stream().filter(ClusterPod::ready).toList();
  }

  private static String cause(WorkloadState workload) {
    return workload.trouble().map(why -> ": " + why).orElse("");
  }

  private static Set<String> uids(List<ClusterPod> pods) {
    return pods.stream().map(ClusterPod::uid).collect(toSet());
  }
}
