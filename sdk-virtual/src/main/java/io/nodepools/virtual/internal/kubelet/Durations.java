package io.nodepools.virtual.internal.kubelet;

import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as Go writes them, such as {@code 1m30s}. */
final class Durations {
  private static final Pattern PART = Pattern.compile("([0-9]{1,9}(?:\\.[0-9]{1,9})?)(ms|s|m|h)");
  private static final Map<String, Long> MILLIS =
      Map.of("ms", 1L, "s", 1000L, "m", 60_000L, "h", 3_600_000L);

  private Durations() {}

  /** Returns nothing for any other text. */
  static Optional<Duration> tryParse(String text) {
    Matcher part = PART.matcher(text);
    double millis = 0;
    for (int at = 0; at < text.length(); at = part.end()) {
      if (!part.region(at, text.length()).lookingAt()) {
        return Optional.empty();
      }
      millis += Double.parseDouble(part.group(1)) * MILLIS.getOrDefault(part.group(2), 0L);
    }
    return text.isEmpty() ? Optional.empty() : Optional.of(Duration.ofMillis(Math.round(millis)));
  }
}
