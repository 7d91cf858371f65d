package io.nodepools.testkit.simulation;

import io.nodepools.ClusterNode;
import io.nodepools.Result;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;

/** What is true of the cluster once a call has succeeded. */
interface Target {
  /**
   * One way in which the cluster falls short.
   *
   * @param warning a regular expression; a warning of the result that has a match makes it
   *     acceptable
   */
  record Gap(String text, Optional<String> warning) {
    static Gap of(String text) {
      return new Gap(text, Optional.empty());
    }

    static Gap unlessWarnedOf(String words, String text) {
      return new Gap(text, Optional.of(Pattern.quote(words)));
    }

    /** The warning about starting machines names only the first few of them. */
    static Gap unlessWarnedOfStarting(String machine, String text) {
      return new Gap(
          text,
          Optional.of(
              Pattern.quote(machine) + "|^machines that are still starting.* and [0-9]+ more$"));
    }

    boolean isAdmittedBy(Result result) {
      return warning
          .filter(
              regex -> result.warnings().stream().anyMatch(Pattern.compile(regex).asPredicate()))
          .isPresent();
    }

    @Override
    public String toString() {
      return text;
    }
  }

  /** Returns what is missing now. */
  List<Gap> gaps(CallRecord call);

  /** The nodes that must be empty. */
  default List<ClusterNode> emptied() {
    return List.of();
  }

  /** False for a call that does not wait, and has done its part once the backend has the target. */
  default boolean mustLast() {
    return true;
  }
}
