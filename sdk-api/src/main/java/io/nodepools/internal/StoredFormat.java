package io.nodepools.internal;

import io.nodepools.NodepoolException;
import java.util.Map;
import java.util.Optional;

/** The version of what this release stores, and the refusal of what a later one has stored. */
public final class StoredFormat {
  public static final int VERSION = 1;

  /**
   * The annotation or tag that holds the version of the library's other ones on the same object.
   * Where it is absent, they are of version 1.
   */
  public static final String KEY = "nodepools.io/format";

  private StoredFormat() {}

  /** Says so if the version is a later one. Text that is no version is left to the reader. */
  public static Optional<String> later(String what, String version) {
    return version.matches("[1-9][0-9]{0,8}") && Integer.parseInt(version) > VERSION
        ? Optional.of(
            what
                + " is of format "
                + version
                + ", and this release of the library knows only format "
                + VERSION
                + "; use a later release")
        : Optional.empty();
  }

  public static void refuseLater(String what, String version) {
    refuse(later(what, version));
  }

  /** Refuses an object by the {@link #KEY} among its annotations or tags. */
  public static void refuseLater(String what, Map<String, String> marks) {
    refuseLater(what, marks.getOrDefault(KEY, ""));
  }

  /** Throws what {@link #later} has said. */
  public static void refuse(Optional<String> later) {
    if (later.isPresent()) {
      throw new NodepoolException(NodepoolException.Code.UNSUPPORTED, later.get());
    }
  }
}
