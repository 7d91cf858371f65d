package io.nodepools.custom.internal.run;

import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.time.temporal.ChronoUnit;
import java.util.Map;
import java.util.function.Consumer;

/** Reads a pod's log bit by bit, handing over each line once. */
final class PodLog {
  private final Consumer<String> lines;
  private Instant latest = Instant.EPOCH;
  private int readAtLatest;

  PodLog(Consumer<String> lines) {
    this.lines = lines;
  }

  /** The server counts in whole seconds, so each reply overlaps the one before. */
  Map<String, String> nextQuery() {
    return Map.of(
        "timestamps",
        "true",
        "sinceTime",
        latest.equals(Instant.EPOCH) ? "" : latest.truncatedTo(ChronoUnit.SECONDS).toString());
  }

  void read(String reply) {
    int repeats = readAtLatest;
    // A line that has no end yet comes again, whole.
    for (String line : reply.substring(0, reply.lastIndexOf('\n') + 1).lines().toList()) {
      int space = line.indexOf(' ');
      Instant at = timeOf(line.substring(0, Math.max(space, 0)));
      if (at.isAfter(latest)) {
        latest = at;
        readAtLatest = 0;
        repeats = 0;
      }
      if (at.equals(latest) && repeats-- <= 0) {
        readAtLatest++;
        lines.accept(line.substring(space + 1));
      }
    }
  }

  /** What has no time is the kubelet's own complaint. */
  private static Instant timeOf(String text) {
    try {
      return Instant.parse(text);
    } catch (DateTimeParseException e) {
      return Instant.MIN;
    }
  }
}
