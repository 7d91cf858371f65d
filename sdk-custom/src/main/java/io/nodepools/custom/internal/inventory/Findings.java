package io.nodepools.custom.internal.inventory;

import io.nodepools.internal.Text;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** What a spec does not take over from an inventory. No finding quotes a variable's value. */
final class Findings {
  private static final Pattern AMBIGUOUS_NUMBER =
      Pattern.compile("[-+]?(0[0-9]+|[0-9]+\\.[0-9]+0|[0-9]+:[0-9:]+)");

  private final Map<String, Set<String>> placesByProblem = new LinkedHashMap<>();
  private final Set<String> grave = new HashSet<>();
  private final Set<String> numericVersions = new LinkedHashSet<>();

  /** Notes something that the cluster can do without. */
  void warn(String place, String problem) {
    placesByProblem.computeIfAbsent(problem, unused -> new LinkedHashSet<>()).add(place);
  }

  /** Notes something without which a spec would describe another cluster. */
  void block(String place, String problem) {
    warn(place, problem);
    grave.add(problem);
  }

  /** Warns of a number such as 010, 1.30 or 1:30, which does not come out as it was written. */
  void noteNumber(Supplier<String> place, String written, @Nullable Object value) {
    if (value instanceof Number && AMBIGUOUS_NUMBER.matcher(written).matches()) {
      warn(
          place.get(),
          "read as Ansible reads it, in which 010 is 8, 1.30 is 1.3 and 1:30 is 90; quote it if it"
              + " is text");
    }
  }

  /** Remembers where the version is a number. That only matters if a node ends up with it. */
  void noteVariable(Supplier<String> place, String name, @Nullable Object value) {
    if (name.equals(ClusterSettings.VERSION) && value instanceof Number) {
      numericVersions.add(place.get());
    }
  }

  Set<String> numericVersions() {
    return numericVersions;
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
