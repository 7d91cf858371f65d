package io.nodepools.internal.drain;

import io.nodepools.Blocker;
import io.nodepools.Blocker.Kind;
import io.nodepools.NodepoolException;
import io.nodepools.internal.Threads;
import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.EvictionReply;
import io.nodepools.internal.run.RunningCall;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/** Sends a drain's evictions, paces them for each budget, and acts on the replies. */
final class Evictor {
  private final ClusterPort port;
  private final RunningCall call;
  private final PodRules rules;
  private final Budgets budgets;
  private final Semaphore wakeUp;
  private final Queue<Runnable> replies = new ConcurrentLinkedQueue<>();
  private final Map<String, EvictionLane> lanes = new HashMap<>();
  private final Threads.Group threads = new Threads.Group("evict");
  private final ExecutorService senders =
      Executors.newFixedThreadPool(RunningCall.REQUESTS_IN_FLIGHT, threads);
  private @Nullable RuntimeException failure;
  private int inFlight;

  Evictor(ClusterPort port, RunningCall call, PodRules rules, Budgets budgets, Semaphore wakeUp) {
    this.port = port;
    this.call = call;
    this.rules = rules;
    this.budgets = budgets;
    this.wakeUp = wakeUp;
  }

  /** Sends those that may go now, and returns when it is next worth looking at the others. */
  long evict(List<LeavingPod> pods) {
    // Longest waiting first, so that one refused pod cannot starve another in its lane.
    pods.sort(Comparator.comparingLong(LeavingPod::notBefore));
    long now = call.nanos();
    long nextDue = Long.MAX_VALUE;
    for (LeavingPod pod : pods) {
      if (inFlight == RunningCall.REQUESTS_IN_FLIGHT) {
        break;
      }
      EvictionLane lane = laneOf(pod.pod());
      long due = Math.max(pod.notBefore(), lane.freeAt(now));
      if (due <= now) {
        send(pod, lane);
      } else {
        nextDue = Math.min(nextDue, due);
      }
    }
    return nextDue;
  }

  /** Acts on the replies so far, and fails if one of them cannot be cured by retrying. */
  void collectReplies() {
    applyReplies();
    if (failure != null) {
      throw failure;
    }
  }

  /** Lets the calls in flight finish. */
  void finish() {
    senders.shutdown();
    threads.join();
    applyReplies();
  }

  private void applyReplies() {
    for (Runnable reply = replies.poll(); reply != null; reply = replies.poll()) {
      inFlight--;
      reply.run();
    }
  }

  private EvictionLane laneOf(ClusterPod pod) {
    List<Budget> guards = rules.options().disableEviction() ? List.of() : budgets.guarding(pod);
    // A budget that refuses its ready pods may still let the unready ones go.
    String key = guards.isEmpty() ? "" : guards.get(0).id() + (pod.ready() ? "" : " unready");
    return lanes.computeIfAbsent(key, unused -> new EvictionLane(!guards.isEmpty()));
  }

  private void send(LeavingPod leaving, EvictionLane lane) {
    ClusterPod pod = leaving.pod();
    leaving.sent(call.nanos());
    lane.sent();
    inFlight++;
    Runnable request =
        () -> {
          try {
            EvictionReply reply = request(pod);
            replies.add(() -> onReply(leaving, lane, reply));
          } catch (RuntimeException e) {
            replies.add(() -> onFailure(leaving, lane, e));
          }
          wakeUp.release();
        };
    if (call.time().allowsThreads()) {
      senders.execute(request);
    } else {
      request.run();
    }
  }

  private EvictionReply request(ClusterPod pod) {
    return rules.options().disableEviction()
        ? port.deletePod(call, pod, rules.graceSeconds(pod))
        : port.evict(call, pod, rules.graceSeconds(pod));
  }

  private void onReply(LeavingPod leaving, EvictionLane lane, EvictionReply reply) {
    switch (reply.kind()) {
      case ACCEPTED, ALREADY_GOING -> {
        lane.accepted();
        leaving.accepted(call.nanos());
        if (reply.kind() == EvictionReply.Kind.ACCEPTED) {
          call.progress().evicted(leaving.pod());
        }
      }
      case REFUSED_BY_BUDGET ->
          retry(leaving, lane, Kind.BUDGET, reply.message(), reply.retryAfter());
      case TRY_AGAIN ->
          retry(leaving, lane, Kind.EVICTION_FAILED, reply.message(), reply.retryAfter());
      case DENIED -> {
        retry(leaving, lane, Kind.EVICTION_FAILED, reply.message(), reply.retryAfter());
        leaving.backOff(call.nanos());
      }
      case MULTIPLE_BUDGETS ->
          fail(
              Drain.blocked(
                  List.of(
                      retry(
                          leaving, lane, Kind.MULTIPLE_BUDGETS, reply.message(), Duration.ZERO))));
    }
  }

  private void onFailure(LeavingPod leaving, EvictionLane lane, RuntimeException thrown) {
    if (!(thrown instanceof NodepoolException e)) {
      fail(thrown);
      return;
    }
    Blocker blocker = retry(leaving, lane, Kind.EVICTION_FAILED, e.reason(), Duration.ZERO);
    if (!RunningCall.isTransient(e)) {
      fail(e.withBlockers(List.of(blocker)));
    }
  }

  private Blocker retry(
      LeavingPod leaving, EvictionLane lane, Kind kind, String reason, Duration retryAfter) {
    ClusterPod pod = leaving.pod();
    long now = call.nanos();
    long retryAt =
        now
            + Math.max(
                RunningCall.toNanos(rules.options().evictionRetryPeriod()),
                RunningCall.toNanos(retryAfter));
    lane.refused(now, retryAt);
    boolean forGood = kind == Kind.BUDGET && budgets.lastingRefusal(pod).isPresent();
    String advice = forGood ? "; the budget can never allow an eviction" + Budgets.ANSWER : "";
    Blocker blocker = PodRules.blocker(kind, pod, reason + advice, budgets.guarding(pod));
    if (leaving.refused(blocker, forGood, retryAt)) {
      call.progress().blocked(blocker);
    }
    return blocker;
  }

  private void fail(RuntimeException cause) {
    if (failure == null) {
      failure = cause;
    }
  }
}
