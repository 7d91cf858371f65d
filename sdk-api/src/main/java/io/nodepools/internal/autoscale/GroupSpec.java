package io.nodepools.internal.autoscale;

import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** A {@code min:max:name} spec. */
record GroupSpec(String text, int min, int max, String name) {
  private static final Pattern NUMBER = Pattern.compile("[-+]?[0-9]+");

  /** Throws {@link IllegalArgumentException}, quoting the spec. */
  static GroupSpec parse(String text) {
    String[] parts = text.split(":", 3);
    Checks.that(parts.length == 3, "spec", text, "must look like min:max:name");
    int min = number(text, "min", parts[0]);
    int max = number(text, "max", parts[1]);
    Checks.that(min >= 0, "spec", text, "must not have a negative min");
    Checks.that(max >= min, "spec", text, "must not have a max below its min");
    Checks.that(!parts[2].isEmpty(), "spec", text, "must end with a name");
    return new GroupSpec(text, min, max, parts[2]);
  }

  /** Returns the specs by name, in their order. */
  static Map<String, GroupSpec> parseAll(List<String> texts) {
    Map<String, GroupSpec> specs = new LinkedHashMap<>();
    for (String text : texts) {
      GroupSpec spec = parse(text);
      GroupSpec earlier = specs.putIfAbsent(spec.name(), spec);
      if (earlier != null) {
        throw new IllegalArgumentException(
            "spec " + Text.quote(text) + " names the same pool as " + Text.quote(earlier.text()));
      }
    }
    return specs;
  }

  private static int number(String spec, String part, String digits) {
    String rule = "must have a whole number of at most " + Integer.MAX_VALUE + " as its " + part;
    // Integer.parseInt alone would take the digits of every script.
    Checks.that(NUMBER.matcher(digits).matches(), "spec", spec, rule);
    try {
      return Integer.parseInt(digits);
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException("spec " + Text.quote(spec) + " " + rule, e);
    }
  }
}
