package io.nodepools.benchmark;

import static java.util.stream.Collectors.joining;

import io.nodepools.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** The times of several contestants over interleaved runs. */
final class Timings {
  private final Map<String, List<Double>> seconds = new LinkedHashMap<>();

  Duration time(String contestant, Runnable work) {
    long start = System.nanoTime();
    work.run();
    Duration took = Duration.ofNanos(System.nanoTime() - start);
    add(contestant, took);
    return took;
  }

  void add(String contestant, Duration took) {
    seconds.computeIfAbsent(contestant, unused -> new ArrayList<>()).add(took.toNanos() / 1e9);
  }

  /** Runs each turn once in every round. The order rotates, so that none always follows another. */
  static void interleave(int rounds, List<Runnable> turns) {
    List<Runnable> order = new ArrayList<>(turns);
    for (int round = 0; round < rounds; round++) {
      order.forEach(Runnable::run);
      Collections.rotate(order, 1);
    }
  }

  double median(String contestant) {
    List<Double> sorted =
        seconds.getOrDefault(contestant, List.of(Double.NaN)).stream().sorted().toList();
    return (sorted.get(sorted.size() / 2) + sorted.get((sorted.size() - 1) / 2)) / 2;
  }

  void print() {
    List<List<String>> rows = new ArrayList<>(List.of(List.of("", "MEDIAN", "RUNS, IN SECONDS")));
    seconds.forEach(
        (name, runs) ->
            rows.add(
                List.of(
                    name,
                    format(median(name)),
                    runs.stream().map(Timings::format).collect(joining(" ")))));
    System.out.print(Text.table("  ", rows));
  }

  static void atLeast(String what, double figure, double target) {
    verdict(what, figure, "at least " + target, figure >= target);
  }

  static void atMost(String what, double figure, double target) {
    verdict(what, figure, "at most " + target, figure <= target);
  }

  private static void verdict(String what, double figure, String target, boolean met) {
    System.out.println(
        (met ? "  met     " : "  MISSED  ") + what + ": " + format(figure) + " (" + target + ")");
  }

  private static String format(double value) {
    return String.format(Locale.ROOT, value < 0.1 && value > 0 ? "%.3f" : "%.2f", value);
  }
}
