package io.nodepools.custom.internal.inventory;

import io.nodepools.internal.Text;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What a spec does not take over from an inventory. No finding quotes a variable's value. */
final class Findings {
  private final Map<String, Set<String>> placesByProblem = new LinkedHashMap<>();
  private final Set<String> grave = new HashSet<>();

  /** Notes something that the cluster can do without. */
  void warn(String place, String problem) {
    placesByProblem.computeIfAbsent(problem, unused -> new LinkedHashSet<>()).add(place);
  }

  /** Notes something without which a spec would describe another cluster. */
  void block(String place, String problem) {
    warn(place, problem);
    grave.add(problem);
  }

  List<String> all() {
    return placesByProblem.keySet().stream().map(this::line).toList();
  }

  List<String> blocking() {
    return placesByProblem.keySet().stream().filter(grave::contains).map(this::line).toList();
  }

  private String line(String problem) {
    String places = Text.some(placesByProblem.getOrDefault(problem, Set.of()));
    return places.isEmpty() ? problem : places + ": " + problem;
  }
}
