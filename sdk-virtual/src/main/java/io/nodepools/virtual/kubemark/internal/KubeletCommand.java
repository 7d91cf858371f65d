package io.nodepools.virtual.kubemark.internal;

import com.google.gson.JsonObject;
import io.nodepools.internal.Json;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * The command of a container, as far as the hollow kubelet's flags go. Manifests give it either one
 * argument to an item, or as a script for {@code sh -c}; both forms are read and kept.
 */
final class KubeletCommand {
  private static final List<String> PARTS = List.of("command", "args");
  private static final Set<String> KNOWN_FLAGS =
      Set.of(
          "--morph",
          "--name",
          "--node-labels",
          "--register-with-taints",
          "--max-pods",
          "--extended-resources");
  private static final Pattern MORPH = flag("morph");

  private final Map<String, List<String>> parts = new LinkedHashMap<>();

  KubeletCommand(JsonObject container) {
    for (String part : PARTS) {
      List<String> items = new ArrayList<>();
      for (Iterator<String> given = Json.texts(container, part).iterator(); given.hasNext(); ) {
        String item = given.next();
        items.add(KNOWN_FLAGS.contains(item) && given.hasNext() ? item + "=" + given.next() : item);
      }
      parts.put(part, items);
    }
  }

  boolean runsTheKubelet() {
    return values("morph").contains("kubelet");
  }

  /** Every value that the flag is given, without its quotes. */
  List<String> values(String name) {
    Pattern pattern = flag(name);
    return parts.values().stream()
        .flatMap(List::stream)
        .flatMap(item -> pattern.matcher(item).results())
        .map(KubeletCommand::unquoted)
        .toList();
  }

  /** The comma-separated entries of every value of the flag. */
  List<String> entries(String name) {
    return values(name).stream()
        .flatMap(value -> Arrays.stream(value.split(",", -1)))
        .map(String::strip)
        .filter(entry -> !entry.isEmpty())
        .toList();
  }

  /** Replaces the flag. The entries must need no quoting, as labels and taints do not. */
  void set(String name, List<String> entries) {
    Pattern old = flag(name);
    String fresh = "--" + name + "=" + String.join(",", entries);
    for (List<String> items : parts.values()) {
      items.removeIf(item -> old.matcher(item).matches());
      items.replaceAll(item -> old.matcher(item).replaceAll(""));
      for (int index = 0; index < items.size() && !entries.isEmpty(); index++) {
        String item = items.get(index);
        OptionalInt end = endOfMorph(item);
        if (end.isPresent() && MORPH.matcher(item).matches()) {
          items.add(++index, fresh);
        } else if (end.isPresent()) {
          // Straight after a flag of the kubelet's, and so before any redirection.
          items.set(
              index,
              item.substring(0, end.getAsInt()) + " " + fresh + item.substring(end.getAsInt()));
        }
      }
    }
  }

  void writeTo(JsonObject container) {
    parts.forEach(
        (part, items) -> {
          if (container.has(part)) {
            container.add(part, Json.strings(items));
          }
        });
  }

  private static OptionalInt endOfMorph(String item) {
    return MORPH
        .matcher(item)
        .results()
        .filter(found -> unquoted(found).equals("kubelet"))
        .mapToInt(MatchResult::end)
        .findFirst();
  }

  private static String unquoted(MatchResult found) {
    return found.group(1).replace("\"", "").replace("'", "");
  }

  /**
   * Takes in the blank before the flag, unless that is a line break which a script needs. The value
   * is one word of the shell, which may be quoted in parts.
   */
  private static Pattern flag(String name) {
    return Pattern.compile(
        "(?:^|[ \\t]|(?<=\\n))--"
            + name
            + "(?:=|[ \\t]+)((?:\"[^\"]*\"|'[^']*'|[^\\s;&|<>\\\\])*+)");
  }
}
