package io.nodepools.testkit;

/** One pod of a {@link Workload}, as it is now. Only this library implements it. */
public interface WorkloadPod {
  /** The pod's name. */
  String name();

  /** The pod as {@code namespace/name}, as plans, blockers and results name it. */
  String id();

  /** Tells this pod from an earlier or later one of the same name. */
  String uid();

  /** The name of its node. */
  String node();

  /** Whether its Ready condition is true. */
  boolean ready();

  /** Whether it has been told to stop. */
  boolean terminating();
}
