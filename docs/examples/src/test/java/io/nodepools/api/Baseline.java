package io.nodepools.api;

import static java.util.stream.Collectors.joining;

import java.util.ArrayList;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;

/** The {@link Signatures} of some types, by type. As text, each is a name above indented facts. */
record Baseline(SortedMap<String, SortedSet<String>> types) {
  static Baseline of(List<Class<?>> types) {
    SortedMap<String, SortedSet<String>> facts = new TreeMap<>();
    types.forEach(type -> facts.put(type.getCanonicalName(), new Signatures(type).facts()));
    return new Baseline(facts);
  }

  static Baseline parse(List<String> lines) {
    SortedMap<String, SortedSet<String>> types = new TreeMap<>();
    SortedSet<String> facts = new TreeSet<>();
    for (String line : lines) {
      if (line.startsWith(" ")) {
        facts.add(line.strip());
      } else if (!line.isEmpty()) {
        facts = types.computeIfAbsent(line, name -> new TreeSet<>());
      }
    }
    return new Baseline(types);
  }

  String toText() {
    return types.entrySet().stream()
        .map(type -> type.getKey() + "\n  " + String.join("\n  ", type.getValue()) + "\n")
        .collect(joining("\n"));
  }

  /** How a program written against this baseline could stop working with the later one. */
  List<String> breaksIn(Baseline later) {
    List<String> breaks = new ArrayList<>();
    types.forEach(
        (type, facts) -> {
          SortedSet<String> now = later.types.get(type);
          if (now == null) {
            breaks.add(type + " is gone");
            return;
          }
          facts.stream()
              .filter(fact -> !now.contains(fact))
              .forEach(fact -> breaks.add(type + " no longer has: " + fact));
          now.stream()
              .filter(fact -> !facts.contains(fact) && isADuty(fact))
              .filter(fact -> facts.contains("(extensible)"))
              .forEach(fact -> breaks.add(type + " asks more of its subtypes: " + fact));
        });
    return breaks;
  }

  /** A new supertype may bring abstract methods, which are not listed with this type. */
  private static boolean isADuty(String fact) {
    return fact.startsWith(Signatures.MUST_IMPLEMENT) || fact.startsWith("(is a)");
  }
}
