package io.nodepools.examples.autoscaler;

import io.nodepools.ClusterNode;
import java.util.ArrayList;
import java.util.List;

/** A node, real or foreseen, with the pods that {@link Autoscaler} expects on it. */
final class Room {
  private final ClusterNode node;
  private final boolean registered;
  private final List<Pod> pods;

  Room(ClusterNode node, boolean registered, List<Pod> pods) {
    this.node = node;
    this.registered = registered;
    this.pods = new ArrayList<>(pods);
  }

  /** Puts the pod into the first room that has space for it, if any has. */
  static boolean place(Pod pod, List<Room> rooms) {
    return rooms.stream()
        .filter(room -> room.fits(pod))
        .findFirst()
        .map(room -> room.pods.add(pod))
        .orElse(false);
  }

  String name() {
    return node.name();
  }

  boolean isRegistered() {
    return registered;
  }

  int podCount() {
    return pods.size();
  }

  /** Moves all of its pods but the daemons into other rooms, or none of them. */
  boolean emptyInto(List<Room> others) {
    List<Pod> moving = pods.stream().filter(pod -> !pod.daemon()).toList();
    for (Pod pod : moving) {
      if (!place(pod, others)) {
        others.forEach(other -> other.pods.removeAll(moving));
        return false;
      }
    }
    return true;
  }

  private boolean fits(Pod pod) {
    return !node.cordoned()
        && pod.mayRunOn(node)
        && pod.requests().entrySet().stream()
            .allMatch(need -> need.getValue() <= free(need.getKey()));
  }

  private long free(String resource) {
    return node.allocatable().getOrDefault(resource, 0L)
        - pods.stream().mapToLong(pod -> pod.requests().getOrDefault(resource, 0L)).sum();
  }
}
