package io.nodepools.testkit;

/**
 * The death of the calling process, from {@link Fault#crashAfterWrites}. It is an {@link Error} so
 * that nothing cleans up: the pool's lock stays until it expires.
 */
public final class SimulatedCrash extends Error {
  private static final long serialVersionUID = 1L;

  /** Creates a crash that follows this write. */
  public SimulatedCrash(Write last) {
    super("Crashed after " + last);
  }
}
