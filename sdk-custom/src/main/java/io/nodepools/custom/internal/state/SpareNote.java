package io.nodepools.custom.internal.state;

/** What happened to a machine that was in use, or was about to be. */
public record SpareNote(Kind kind, String problem) {
  /** In the order in which spares are taken, after those that have no note. */
  public enum Kind {
    /** Kubespray reset it, which does not always leave it clean. */
    RELEASED,
    /** It could not be reached, or held somebody's node. Nothing was done to it. */
    UNUSABLE,
    /** What is on it is from our own attempt, so another may go over it. */
    JOIN_FAILED,
    /** It was given up without a reset. */
    NOT_CLEANED;

    /** Whether the machine may hold the remains of a role. */
    public boolean isDirty() {
      return this == JOIN_FAILED || this == NOT_CLEANED;
    }
  }
}
