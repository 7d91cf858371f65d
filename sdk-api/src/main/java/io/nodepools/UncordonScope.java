package io.nodepools;

/** Which cordons to lift. */
public enum UncordonScope {
  /** Only those that this library set. */
  OURS,
  /** Every cordon, whoever set it. */
  ALL
}
