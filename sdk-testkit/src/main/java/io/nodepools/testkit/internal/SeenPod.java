package io.nodepools.testkit.internal;

import io.nodepools.internal.port.ClusterPod;
import io.nodepools.testkit.WorkloadPod;

/** What tests are shown of a pod. */
record SeenPod(String name, String id, String uid, String node, boolean ready, boolean terminating)
    implements WorkloadPod {
  static WorkloadPod of(ClusterPod pod) {
    return new SeenPod(
        pod.name(),
        pod.id(),
        pod.uid(),
        pod.node(),
        pod.ready(),
        pod.deletionDeadline().isPresent());
  }
}
