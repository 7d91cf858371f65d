package io.nodepools.custom;

import io.nodepools.custom.internal.VariableValues;
import io.nodepools.internal.Checks;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Ansible variables. A value is null, a string, a boolean, a number, a {@link Jinja} template, or a
 * list or string-keyed map of those, at most 32 levels deep. A string stays literal whatever it
 * holds. Values may be secrets, so {@code toString()} shows the names alone.
 */
public final class Variables {
  private static final Pattern NAME = Pattern.compile("[A-Za-z_][A-Za-z0-9_]*");

  private final Map<String, @Nullable Object> values;

  private Variables(Map<String, @Nullable Object> values) {
    this.values = Collections.unmodifiableMap(values);
  }

  /** Returns no variables. */
  public static Variables none() {
    return of(Map.of());
  }

  /** Returns a copy of these variables. */
  public static Variables of(Map<String, ? extends @Nullable Object> values) {
    Map<String, @Nullable Object> copy = new LinkedHashMap<>();
    values.forEach(
        (name, value) -> {
          Checks.that(
              NAME.matcher(name).matches() && !VariableValues.isMarker(name),
              "variable",
              name,
              "must be letters, digits and '_', and not start with a digit or '__ansible'");
          copy.put(name, VariableValues.frozen(name, value));
        });
    return new Variables(copy);
  }

  /** Returns these variables with one set. */
  public Variables with(String name, @Nullable Object value) {
    Map<String, @Nullable Object> more = new LinkedHashMap<>(values);
    more.put(name, value);
    return of(more);
  }

  /** Returns these variables less one. */
  public Variables without(String name) {
    Map<String, @Nullable Object> fewer = new LinkedHashMap<>(values);
    fewer.remove(name);
    return new Variables(fewer);
  }

  /**
   * The values by name. Whole numbers are {@code Long} where they fit, and others {@code Double}.
   */
  public Map<String, @Nullable Object> asMap() {
    return values;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Variables variables && values.equals(variables.values);
  }

  @Override
  public int hashCode() {
    return values.hashCode();
  }

  @Override
  public String toString() {
    return values.keySet().toString();
  }
}
