package io.nodepools.virtual.internal;

import io.nodepools.internal.Checks;
import java.util.NavigableSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A set of node indexes as text, such as {@code 0-4,7}. */
final class Indexes {
  /** More than any release record can hold, and few enough to count through at once. */
  static final int MOST = 200_000;

  private static final Pattern RANGE = Pattern.compile("([0-9]{1,9})(?:-([0-9]{1,9}))?");

  private Indexes() {}

  static String format(NavigableSet<Integer> indexes) {
    StringJoiner text = new StringJoiner(",");
    int first = -1;
    for (int index : indexes) {
      if (!indexes.contains(index - 1)) {
        first = index;
      }
      if (!indexes.contains(index + 1)) {
        text.add(first == index ? Integer.toString(index) : first + "-" + index);
      }
    }
    return text.toString();
  }

  static NavigableSet<Integer> parse(String field, String text) {
    NavigableSet<Integer> indexes = new TreeSet<>();
    for (String part : text.isEmpty() ? new String[0] : text.split(",", -1)) {
      Matcher range = RANGE.matcher(part);
      Checks.that(range.matches(), field, text, "must look like 0-4,7");
      int first = Integer.parseInt(range.group(1));
      int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
      boolean ascending = first <= last && (indexes.isEmpty() || indexes.last() < first);
      Checks.that(
          ascending && indexes.size() + last - first < MOST,
          field,
          text,
          "must ascend and hold at most " + MOST + " indexes");
      IntStream.rangeClosed(first, last).forEach(indexes::add);
    }
    return indexes;
  }
}
