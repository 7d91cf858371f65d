package io.nodepools.testkit;

import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.internal.KubeWorkloads;
import java.util.List;

/**
 * Puts workloads and budgets on a cluster, in the same way on the fake and on a real one. Each
 * change returns once it has settled: every pod that has a node has started, and budgets are
 * counted.
 */
public interface Workloads {
  /** Returns the workloads of a real cluster whose nodes are kept by the embedded kubelet. */
  static Workloads on(KubeCluster cluster) {
    return new KubeWorkloads(cluster);
  }

  /** Starts a workload. Pods that fit on no node stay pending. */
  void deploy(Workload workload);

  /** Sets the replica count of a Deployment or StatefulSet. */
  void scale(Workload workload, int replicas);

  /** Adds a budget over a workload that has been deployed. */
  void protect(DisruptionBudget budget);

  /** Removes a workload at once, with its pods and budgets. Its absence is no failure. */
  void remove(Workload workload);

  /** Waits until the workload has settled again, as after a drain. */
  void settle(Workload workload);

  /** Returns the workload's pods that have a node, terminating ones included. */
  List<WorkloadPod> pods(Workload workload);

  /** Counts the pods that are ready and not terminating. */
  default int readyReplicas(Workload workload) {
    return (int) pods(workload).stream().filter(pod -> pod.ready() && !pod.terminating()).count();
  }
}
