package io.nodepools.testkit.internal;

import io.nodepools.ClusterNode;
import io.nodepools.Taint;
import io.nodepools.internal.Checks;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPod.Phase;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Workload.Kind;
import java.time.Duration;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The fake's controllers, scheduler and kubelets: all that starts and stops its pods. */
final class Pods {
  static final Duration JOB_LENGTH = Duration.ofSeconds(1);

  private final World world;
  private final Map<String, SimWorkload> workloads = new LinkedHashMap<>();
  private final Set<SimWorkload> perNode = new LinkedHashSet<>();
  private final Set<SimWorkload> waiting = new LinkedHashSet<>();
  private final Map<String, SimPod> byUid = new HashMap<>();
  private final NavigableSet<SimNode> readyNodes = new TreeSet<>(SimNode.PREFERENCE);

  Pods(World world) {
    this.world = world;
  }

  Collection<SimWorkload> workloads() {
    return workloads.values();
  }

  Optional<SimWorkload> workload(Workload spec) {
    return Optional.ofNullable(workloads.get(spec.id()));
  }

  Optional<SimPod> pod(String uid) {
    return Optional.ofNullable(byUid.get(uid));
  }

  void deploy(Workload spec) {
    Checks.that(!workloads.containsKey(spec.id()), "workload", spec.id(), "already exists");
    SimWorkload workload = new SimWorkload(spec);
    workloads.put(spec.id(), workload);
    if (spec.kind() == Kind.DAEMON_SET) {
      perNode.add(workload);
    }
    if (workload.runsOnEveryNode()) {
      world.simNodes().forEach(node -> placeIfAdmitted(workload, node));
    } else {
      scale(workload, spec.replicas());
    }
  }

  void scale(SimWorkload workload, int replicas) {
    int change = replicas - workload.replicas();
    workload.setReplicas(replicas);
    for (; change > 0; change--) {
      request(workload, workload.nextPodName());
    }
    for (; change < 0 && !workload.pending().isEmpty(); change++) {
      workload.pending().removeLast();
    }
    List<SimPod> running = workload.pods().stream().filter(pod -> !pod.isTerminating()).toList();
    running
        .subList(Math.max(0, running.size() + change), running.size())
        .forEach(pod -> stop(pod, OptionalLong.empty()));
  }

  void remove(SimWorkload workload) {
    workloads.remove(workload.spec().id());
    perNode.remove(workload);
    waiting.remove(workload);
    workload.setReplicas(0);
    List.copyOf(workload.pods()).forEach(this::erase);
  }

  /** Gives a node to each waiting pod that can have one. */
  void reconcile() {
    for (Iterator<SimWorkload> next = waiting.iterator(); next.hasNext(); ) {
      SimWorkload workload = next.next();
      while (!workload.pending().isEmpty()) {
        SimNode node = bestNodeFor(workload);
        if (node == null) {
          break;
        }
        bind(workload, workload.pending().remove(), node);
      }
      if (workload.pending().isEmpty()) {
        next.remove();
      }
    }
  }

  void nodeAdded(SimNode node) {
    readyNodes.add(node);
    perNode.forEach(workload -> placeIfAdmitted(workload, node));
  }

  void changeNode(SimNode node, ClusterNode changed) {
    ClusterNode before = node.state();
    reordering(node, () -> node.setState(changed));
    for (SimPod pod : node.pods()) {
      if (before.ready() && !changed.ready()) {
        update(pod, state -> state.ready(false));
      } else if (!before.ready() && changed.ready()) {
        resume(pod);
      }
      if (changed.taints().stream()
          .anyMatch(
              taint ->
                  taint.effect() == Taint.Effect.NO_EXECUTE && !pod.state().tolerates(taint))) {
        stop(pod, OptionalLong.empty());
      }
    }
  }

  void nodeRemoved(SimNode node) {
    for (SimPod pod : node.pods()) {
      stop(pod, OptionalLong.of(0));
      erase(pod);
    }
    readyNodes.remove(node);
  }

  /** Tells a pod to stop, and notes a breach if the library thereby broke a budget. */
  void stop(SimPod pod, OptionalLong graceSeconds) {
    if (pod.isTerminating()) {
      return;
    }
    boolean wasHealthy = pod.isHealthy();
    boolean finished = pod.state().phase() == Phase.FINISHED;
    Duration grace = Duration.ofSeconds(graceSeconds.orElse(pod.state().graceSeconds()));
    update(pod, state -> state.deletionDeadline(Optional.of(world.time().now().plus(grace))));
    SimWorkload workload = pod.owner();
    if (wasHealthy && world.libraryIsWriting()) {
      workload.budgetStates().stream()
          .filter(budget -> budget.currentHealthy() < budget.desiredHealthy())
          .forEach(
              budget ->
                  world
                      .breaches()
                      .add("stopping " + pod.state().id() + " broke budget " + budget.id()));
    }
    if (finished) {
      erase(pod);
      return;
    }
    Kind kind = workload.spec().kind();
    if ((kind == Kind.DEPLOYMENT || kind == Kind.JOB) && lacksReplicas(workload)) {
      request(workload, workload.nextPodName());
    }
    whileKubeletRuns(
        pod, Collections.min(List.of(workload.spec().stopDelay(), grace)), () -> erase(pod));
  }

  private static boolean lacksReplicas(SimWorkload workload) {
    return workload.live() + workload.pending().size() < workload.replicas();
  }

  private void request(SimWorkload workload, String name) {
    workload.pending().add(name);
    waiting.add(workload);
  }

  private @Nullable SimNode bestNodeFor(SimWorkload workload) {
    for (SimNode node : readyNodes) {
      if (node.state().cordoned() && !workload.template().toleratesCordon()) {
        // Cordoned nodes sort last.
        return null;
      }
      if (node.hasRoomFor(workload.spec()) && workload.template().mayRunOn(node.state())) {
        return node;
      }
    }
    return null;
  }

  private void placeIfAdmitted(SimWorkload workload, SimNode node) {
    if (workload.template().mayRunOn(node.state())) {
      bind(workload, workload.nextPodName(), node);
    }
  }

  private void bind(SimWorkload workload, String name, SimNode node) {
    ClusterPod state =
        workload.template().toBuilder()
            .name(name)
            .uid("pod-" + world.nextSerial())
            .node(node.state().name())
            .build();
    SimPod pod = new SimPod(workload, node, state);
    byUid.put(state.uid(), pod);
    workload.pods().add(pod);
    workload.count(pod, 1);
    reordering(node, () -> node.add(pod));
    node.watchers().forEach(watcher -> watcher.changed(state));
    whileKubeletRuns(pod, workload.spec().startDelay(), () -> start(pod));
  }

  private void start(SimPod pod) {
    if (pod.isTerminating() || pod.state().phase() == Phase.FINISHED) {
      return;
    }
    Workload spec = pod.owner().spec();
    update(pod, state -> state.phase(Phase.RUNNING).ready(!spec.neverReady()));
    if (spec.kind() == Kind.JOB) {
      whileKubeletRuns(
          pod, JOB_LENGTH, () -> update(pod, state -> state.phase(Phase.FINISHED).ready(false)));
    }
  }

  private void resume(SimPod pod) {
    if (pod.isTerminating()) {
      erase(pod);
    } else {
      start(pod);
    }
  }

  private void erase(SimPod pod) {
    if (byUid.remove(pod.state().uid()) == null) {
      return;
    }
    SimWorkload workload = pod.owner();
    workload.pods().remove(pod);
    workload.count(pod, -1);
    reordering(pod.node(), () -> pod.node().remove(pod));
    pod.node().watchers().forEach(watcher -> watcher.gone(pod.state()));
    if (workload.spec().kind() == Kind.STATEFUL_SET && lacksReplicas(workload)) {
      request(workload, pod.state().name());
    }
  }

  private void whileKubeletRuns(SimPod pod, Duration delay, Runnable action) {
    world.later(
        delay,
        () -> {
          if (byUid.containsKey(pod.state().uid()) && pod.node().state().ready()) {
            action.run();
          }
        });
  }

  private void update(SimPod pod, UnaryOperator<ClusterPod.Builder> change) {
    pod.owner().count(pod, -1);
    pod.setState(change.apply(pod.state().toBuilder()).build());
    pod.owner().count(pod, 1);
    pod.node().watchers().forEach(watcher -> watcher.changed(pod.state()));
  }

  /**
   * A node's place in the sorted set depends on its state, so it is taken out while that changes.
   */
  private void reordering(SimNode node, Runnable change) {
    readyNodes.remove(node);
    change.run();
    if (node.state().ready()) {
      readyNodes.add(node);
    }
  }
}
