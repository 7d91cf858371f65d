package io.nodepools.aws.eks.internal.config;

import static java.util.Comparator.comparingInt;

import java.util.Collection;
import java.util.Optional;
import java.util.stream.IntStream;

/** Finds the key that a misspelt one was meant to be. */
final class Spelling {
  private static final int SLIPS = 2;

  private Spelling() {}

  static String hint(String key, Collection<String> known) {
    return nearest(key, known).map(meant -> "; did you mean " + meant + "?").orElse("");
  }

  static Optional<String> nearest(String key, Collection<String> known) {
    return known.stream()
        .filter(
            one ->
                Math.abs(one.length() - key.length()) <= SLIPS
                    && distance(one, key) <= Math.min(SLIPS, one.length() / 3))
        .min(comparingInt(one -> distance(one, key)));
  }

  /** The edits between two words, whatever their case. */
  private static int distance(String first, String second) {
    int[] row = IntStream.rangeClosed(0, second.length()).toArray();
    for (int at = 0; at < first.length(); at++) {
      int diagonal = row[0]++;
      for (int column = 1; column < row.length; column++) {
        int replaced = diagonal + (first.regionMatches(true, at, second, column - 1, 1) ? 0 : 1);
        diagonal = row[column];
        row[column] = Math.min(replaced, Math.min(row[column], row[column - 1]) + 1);
      }
    }
    return row[second.length()];
  }
}
