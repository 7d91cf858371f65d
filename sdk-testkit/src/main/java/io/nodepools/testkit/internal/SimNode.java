package io.nodepools.testkit.internal;

import io.nodepools.ClusterNode;
import io.nodepools.Taint;
import io.nodepools.internal.port.PodWatcher;
import io.nodepools.testkit.Workload;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A node of the fake, with its pods and those who watch them. */
final class SimNode {
  /** The scheduler's order of preference: in service, not asking to be avoided, and emptiest. */
  static final Comparator<SimNode> PREFERENCE =
      Comparator.comparingInt((SimNode node) -> node.reluctance)
          .thenComparingInt(node -> node.pods.size())
          .thenComparingLong(node -> node.serial);

  private final long serial;
  private final @Nullable FakePool pool;
  private final Set<SimPod> pods = new LinkedHashSet<>();
  private final List<PodWatcher> watchers = new ArrayList<>();
  private ClusterNode state;
  private int reluctance;
  private long cpuUsed;
  private long memoryUsed;

  SimNode(ClusterNode state, long serial, @Nullable FakePool pool) {
    this.state = state;
    this.serial = serial;
    this.pool = pool;
    this.reluctance = reluctance(state);
  }

  ClusterNode state() {
    return state;
  }

  void setState(ClusterNode changed) {
    state = changed;
    reluctance = reluctance(changed);
  }

  Optional<FakePool> pool() {
    return Optional.ofNullable(pool);
  }

  List<SimPod> pods() {
    return List.copyOf(pods);
  }

  List<PodWatcher> watchers() {
    return watchers;
  }

  void add(SimPod pod) {
    pods.add(pod);
    account(pod, 1);
  }

  void remove(SimPod pod) {
    pods.remove(pod);
    account(pod, -1);
  }

  boolean hasRoomFor(Workload workload) {
    Map<String, Long> allocatable = state.allocatable();
    return pods.size() < allocatable.getOrDefault("pods", 0L)
        && cpuUsed + workload.cpuMillis() <= allocatable.getOrDefault("cpu", 0L)
        && (memoryUsed + workload.memoryMiB()) << 20 <= allocatable.getOrDefault("memory", 0L);
  }

  private void account(SimPod pod, int sign) {
    cpuUsed += (long) sign * pod.owner().spec().cpuMillis();
    memoryUsed += (long) sign * pod.owner().spec().memoryMiB();
  }

  private static int reluctance(ClusterNode node) {
    if (node.cordoned()) {
      return 2;
    }
    return node.taints().stream()
            .anyMatch(taint -> taint.effect() == Taint.Effect.PREFER_NO_SCHEDULE)
        ? 1
        : 0;
  }
}
