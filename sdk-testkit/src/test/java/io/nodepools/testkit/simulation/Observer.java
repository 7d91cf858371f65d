package io.nodepools.testkit.simulation;

import static java.util.stream.Collectors.toMap;

import io.nodepools.ClusterNode;
import io.nodepools.Plan;
import io.nodepools.PoolNode;
import io.nodepools.Result;
import io.nodepools.Size;
import io.nodepools.internal.port.Lease;
import io.nodepools.testkit.Write;
import io.nodepools.testkit.internal.RawCluster;
import io.nodepools.testkit.internal.RawCluster.Pod;
import io.nodepools.testkit.simulation.CallRecord.Reading;
import io.nodepools.testkit.simulation.Violation.Invariant;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Checks each {@link Invariant} from the fake's state before and after every write, and at the end
 * of every call. It uses none of the engine's code.
 *
 * <p>No client can close the gap between a reading and a write. So there is one excuse, which is
 * counted: the trouble arose after the call's latest reading of it, and that reading is at most 5
 * seconds old.
 */
final class Observer {
  private static final int MOST_STEPS = 50_000;
  private static final Duration LONGEST_CALL = Duration.ofHours(6);

  private enum Role {
    CALL,
    RENEWAL,
    BACKEND
  }

  /** All actors share one thread, so the one on top of the stack is the one that acts. */
  private record Actor(CallRecord call, Role role) {}

  private record State(Size size, List<PoolNode> machines, List<Pod> pods, int breaches) {
    Optional<PoolNode> machine(String name) {
      return machines.stream().filter(machine -> machine.name().equals(name)).findFirst();
    }

    Optional<ClusterNode> node(String name) {
      return machine(name).flatMap(PoolNode::node);
    }
  }

  private final RawCluster cluster;
  private final Transcript transcript;
  private final Tally tally;
  private final Deque<Actor> actors = new ArrayDeque<>();
  private final CordonOwners cordons;

  Observer(RawCluster cluster, Transcript transcript, Tally tally) {
    this.cluster = cluster;
    this.transcript = transcript;
    this.tally = tally;
    this.cordons = new CordonOwners();
  }

  <T> T during(CallRecord call, Supplier<T> work) {
    return as(new Actor(call, Role.CALL), work);
  }

  void inBackground(CallRecord call, Runnable work) {
    run(new Actor(call, Role.RENEWAL), work);
  }

  void asBackend(Runnable work) {
    run(new Actor(actors.element().call(), Role.BACKEND), work);
  }

  boolean isRenewing() {
    return actors.stream().anyMatch(actor -> actor.role() == Role.RENEWAL);
  }

  /** Counts a request or a wait of the call in progress. */
  void step() {
    Actor actor = actors.element();
    CallRecord call = actor.call();
    if (actor.role() != Role.RENEWAL) {
      call.workloads.step();
      check(
          Invariant.CALLS_END,
          call.countStep() <= MOST_STEPS,
          () -> "over " + MOST_STEPS + " steps");
      check(
          Invariant.CALLS_END,
          call.runningNanos() <= LONGEST_CALL.toNanos(),
          () -> "over " + LONGEST_CALL);
    }
  }

  void resizedByHand() {
    actors.forEach(actor -> actor.call().noteResizeByOthers());
  }

  void cordonedByHand(ClusterNode before) {
    cordons.setByHand(before);
    disown(before.name());
  }

  void uncordonedByHand(String node) {
    cordons.lifted(node);
    disown(node);
  }

  boolean write(Write.Kind kind, String subject, BooleanSupplier effect) {
    Actor actor = actors.element();
    CallRecord call = actor.call();
    if (kind == Write.Kind.LOCK) {
      return writeLock(call, effect);
    }
    State before = state();
    Map<String, RawCluster.App> apps = cluster.apps();
    boolean written = effect.getAsBoolean();
    State after = state();
    transcript.add(
        actor.role() == Role.BACKEND ? "backend" : call.name(),
        kind + " " + subject + (written ? changes(before, after) : ", to no effect"));
    if (before.size().desired() != after.size().desired()) {
      actors.stream()
          .map(Actor::call)
          .filter(other -> !other.equals(call))
          .forEach(CallRecord::noteResizeByOthers);
    }
    if (actor.role() == Role.CALL) {
      tally.count("writes checked");
      check(
          Invariant.LOCK_IS_HELD,
          !call.operation().kind().locks() || call.holdsLock(),
          () -> kind + " " + subject + " without a live lock");
      checkPods(call, kind, subject, before, after);
      checkMachines(call, kind, before, after);
      checkSize(call, before, after);
      if (written) {
        call.workloads.wrote(kind, subject, apps, tally);
      }
      if (!written && kind == Write.Kind.TERMINATE_NODE) {
        checkVanished(call, subject);
      }
    }
    if (written && (kind == Write.Kind.CORDON || kind == Write.Kind.UNCORDON)) {
      checkCordon(actor, kind, subject, before);
    }
    if (call.operation().kind().isUncordon()
        && bearsOurCordon(before, subject)
        && !bearsOurCordon(after, subject)) {
      // The uncordon has ended a drain's hold, even if a campaign keeps the node cordoned for now.
      cordons.lifted(subject);
    }
    call.wrote();
    return written;
  }

  void reboot(CallRecord call, ClusterNode node) {
    transcript.add(call.name(), "reboots " + node.name());
    tally.count("reboots");
    checkPlanned(call, node.name(), "rebooted");
    cluster
        .node(node.name())
        .ifPresent(
            now -> {
              cluster.pods().stream()
                  .filter(pod -> pod.node().equals(now.name()))
                  .forEach(pod -> checkLoss(call, pod, now, "a reboot"));
              cluster
                  .world()
                  .change(() -> cluster.world().reboot(now.name(), Duration.ofSeconds(70)));
            });
  }

  void stopped(CallRecord call) {
    tally.count("calls stopped");
    boolean keepsCordons = !call.operation().kind().watchesWorkloads();
    for (String node : call.cordoned) {
      check(
          Invariant.STOPS_BETWEEN_BATCHES,
          keepsCordons || cluster.node(node).filter(ClusterNode::cordoned).isEmpty(),
          () -> node + " is left cordoned");
    }
  }

  void succeeded(CallRecord call, Result result) {
    check(Invariant.SUCCESS_IS_TRUE, call.hasLooked(), () -> "the call read nothing");
    call.workloads.succeeded(tally);
    List<Target.Gap> gaps =
        call.gapsNow().stream().filter(gap -> !gap.isAdmittedBy(result)).toList();
    for (Target.Gap gap : gaps) {
      boolean known =
          call.knownGaps().stream()
              .anyMatch(seen -> seen.equals(gap) && !seen.isAdmittedBy(result));
      boolean fresh =
          !call.operation().target().mustLast()
              || call.nodeReading().filter(call::wasFreshAtTheEnd).isPresent();
      excuse(Invariant.SUCCESS_IS_TRUE, !known && fresh, gap::text);
    }
    for (ClusterNode node : call.operation().target().emptied()) {
      for (Pod pod : cluster.pods()) {
        if (pod.node().equals(node.name())) {
          excuse(
              Invariant.SUCCESS_IS_TRUE,
              cameUnseen(call, pod, node, call::wasFreshAtTheEnd),
              () -> node.name() + " still has pod " + pod.id());
        }
      }
      if (!gaps.contains(Target.Gap.of(node.name() + " is not cordoned"))) {
        cordons.setByDrain(node);
        disown(node.name());
      }
    }
  }

  private boolean writeLock(CallRecord call, BooleanSupplier effect) {
    Optional<Lease> before = cluster.lock();
    boolean othersIsLive =
        !call.holdsLock()
            && before
                .filter(lease -> lease.renewedAt().plus(lease.duration()).isAfter(now()))
                .isPresent();
    boolean held = call.holdsLock();
    boolean written = effect.getAsBoolean();
    if (written && held != call.holdsLock()) {
      call.noteLockTaken();
      transcript.add(call.name(), held ? "releases the lock" : "takes the lock");
    }
    check(
        Invariant.LOCK_IS_HELD,
        !othersIsLive || before.equals(cluster.lock()),
        () -> "another caller's live lock was overwritten");
    return written;
  }

  private void checkPods(
      CallRecord call, Write.Kind kind, String subject, State before, State after) {
    Map<Long, Pod> left = after.pods().stream().collect(toMap(Pod::arrival, pod -> pod));
    boolean excused = false;
    for (Pod pod : before.pods()) {
      if (pod.equals(left.get(pod.arrival()))) {
        continue;
      }
      // A ReplicaSet that gets a pod back ends one of its own accord.
      if (kind == Write.Kind.EDIT_POD) {
        continue;
      }
      if (kind == Write.Kind.EVICT_POD && pod.id().equals(subject)) {
        checkPlanned(call, pod.node(), "drained");
        continue;
      }
      excused |= checkLoss(call, pod, before.node(pod.node()).orElseThrow(), kind + " " + subject);
    }
    if (after.breaches() > before.breaches()) {
      excuse(
          Invariant.BUDGETS_HOLD, excused, () -> cluster.world().breaches().get(before.breaches()));
    }
  }

  /** Returns whether it had to excuse the loss of the pod. */
  private boolean checkLoss(CallRecord call, Pod pod, ClusterNode node, String cause) {
    // A dead kubelet never confirms that a pod has stopped.
    boolean unreachable =
        node.taints().stream().anyMatch(taint -> taint.key().endsWith("/unreachable"));
    boolean running =
        node.ready()
            || pod.stopsBy().filter(limit -> unreachable || !limit.isAfter(now())).isEmpty();
    if (running) {
      excuse(
          Invariant.ONLY_EMPTY_NODES_GO,
          cameUnseen(call, pod, node, call::isFresh),
          () -> cause + " stopped pod " + pod.id() + " on " + pod.node());
    }
    return running;
  }

  /**
   * Whether the pod came after a fresh reading of its node's pods, or its node after one of nodes.
   */
  private static boolean cameUnseen(
      CallRecord call, Pod pod, ClusterNode node, Predicate<Reading> fresh) {
    Optional<Reading> ofNodes =
        call.operation().kind().locks() ? call.poolReading() : call.nodeReading();
    return call.podReading(node.name())
            .filter(fresh)
            .filter(seen -> seen.tick() < pod.arrival())
            .isPresent()
        || ofNodes.filter(fresh).filter(seen -> seen.tick() < RawCluster.arrival(node)).isPresent();
  }

  private void checkMachines(CallRecord call, Write.Kind kind, State before, State after) {
    for (PoolNode machine : before.machines()) {
      String name = machine.name();
      if (after.machine(name).isPresent()) {
        continue;
      }
      tally.count("machines ended");
      call.ended.add(name);
      // Only an empty group may be deleted, which is as good as a plan that lists no node.
      if (call.plan().filter(plan -> !plan.removedNodes().contains(name)).isPresent()
          || call.operation().kind() == Operation.Kind.GROUP_DELETE) {
        excuse(
            Invariant.PLAN_COVERS_IT,
            call.poolReading()
                .filter(call::isFresh)
                .filter(seen -> seen.machine(name).isEmpty())
                .isPresent(),
            () -> kind + " ended " + name + ", which the plan does not list");
      }
      check(
          Invariant.NEW_MACHINES_STAY,
          !call.operation().kind().isRollout() || !call.launched.contains(name),
          () -> name + " was started and ended by the same rollout");
    }
    // An ensure grows its pool apart from its rollout, which may then find those outdated.
    if (call.operation().kind() == Operation.Kind.ENSURE
        && before.size().desired() < after.size().desired()) {
      return;
    }
    after.machines().stream()
        .map(PoolNode::name)
        .filter(name -> before.machine(name).isEmpty())
        .forEach(call.launched::add);
  }

  /** Ending a machine that has just vanished lowers no size, and looks like somebody's increase. */
  private void checkVanished(CallRecord call, String machine) {
    if (!call.operation().kind().isRollout()
        && call.poolReading()
            .filter(call::isFresh)
            .flatMap(seen -> seen.machine(machine))
            .isPresent()) {
      tally.count("excused: a size that a vanished machine did not lower");
      call.sizeChange--;
      call.noteResizeByOthers();
    }
  }

  private void checkSize(CallRecord call, State before, State after) {
    Optional<Integer> expected = call.expectedSize();
    call.sizeChange += after.size().desired() - before.size().desired();

    if (call.operation().kind().isRemoval() && after.size().desired() > before.size().desired()) {
      excuse(
          Invariant.REMOVAL_NEVER_GROWS,
          call.poolReading().filter(call::isFresh).isPresent()
              && expected.orElseThrow() >= after.size().desired(),
          () -> "the size went from " + before.size() + " to " + after.size());
    }
  }

  private void checkCordon(Actor actor, Write.Kind kind, String node, State before) {
    CallRecord call = actor.call();
    boolean wasCordoned = before.node(node).filter(ClusterNode::cordoned).isPresent();
    boolean ours = actor.role() == Role.CALL;
    if (kind == Write.Kind.CORDON) {

      disown(node);
      if (ours && !wasCordoned) {
        checkPlanned(call, node, "cordoned");
        call.cordoned.add(node);
      }
      return;
    }
    if (ours && wasCordoned && !call.operation().kind().isUncordon()) {
      check(
          Invariant.OTHERS_CORDONS_STAY,
          !cordons.isHeldByOthers(node),
          () -> node + " was uncordoned");
    }
    cordons.lifted(node);
    disown(node);
  }

  private void checkPlanned(CallRecord call, String node, String verb) {
    Predicate<Plan> lists =
        plan -> plan.drainedNodes().contains(node) || plan.removedNodes().contains(node);
    check(
        Invariant.PLAN_COVERS_IT,
        call.plan().stream().allMatch(lists),
        () -> node + " was " + verb + ", and the plan does not list it");
  }

  /** No call in progress answers for this node's cordon any longer. */
  private void disown(String node) {
    actors.forEach(actor -> actor.call().cordoned.remove(node));
  }

  private static boolean bearsOurCordon(State state, String node) {
    return state
        .node(node)
        .filter(found -> found.annotations().containsKey("nodepools.io/cordoned"))
        .isPresent();
  }

  private static String changes(State before, State after) {
    return before.size().equals(after.size())
        ? ""
        : ", size " + before.size() + " -> " + after.size();
  }

  private State state() {
    return new State(
        cluster.size(), cluster.machines(), cluster.pods(), cluster.world().breaches().size());
  }

  private Instant now() {
    return cluster.world().time().now();
  }

  private void excuse(Invariant invariant, boolean excused, Supplier<String> detail) {
    check(invariant, excused, detail);
    tally.count("excused: " + invariant);
    transcript.add("observer", "excuses, since it arose after the last reading: " + detail.get());
  }

  private static void check(Invariant invariant, boolean holds, Supplier<String> detail) {
    if (!holds) {
      throw new Violation(invariant, detail.get());
    }
  }

  private void run(Actor actor, Runnable work) {
    as(
        actor,
        () -> {
          work.run();
          return true;
        });
  }

  private <T> T as(Actor actor, Supplier<T> work) {
    actors.push(actor);
    try {
      return work.get();
    } finally {
      actors.pop();
    }
  }
}
