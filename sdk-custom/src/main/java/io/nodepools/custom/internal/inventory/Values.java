package io.nodepools.custom.internal.inventory;

import io.nodepools.custom.Jinja;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The values of variables while they are read: those of {@link Variables}, and {@link Unusable}.
 */
final class Values {
  /** Longer runs of digits stay text; converting them takes quadratic time. */
  static final int MAX_DIGITS = 1000;

  /** A value that Ansible can hold and a spec cannot. */
  record Unusable(String why) {
    static final Unusable ENCRYPTED = new Unusable("is encrypted with Ansible Vault");
  }

  private Values() {}

  /** Ansible evaluates any text that looks like a template. */
  static Object text(String text) {
    return text.contains("{{") || text.contains("{%") || text.contains("{#")
        ? Jinja.of(text)
        : text;
  }

  static Object fraction(double value) {
    return Double.isFinite(value) ? (Object) value : new Unusable("is not a finite number");
  }

  /** A scalar as a template prints it. */
  static Optional<String> printed(@Nullable Object value) {
    if (value instanceof Boolean flag) {
      return Optional.of(flag ? "True" : "False");
    }
    return value instanceof String || value instanceof Number
        ? Optional.of(value.toString())
        : Optional.empty();
  }

  /** The scalars of a value, at any depth, without nulls. */
  static List<Object> leaves(@Nullable Object value) {
    List<Object> leaves = new ArrayList<>();
    visit(value, leaves::add);
    leaves.removeIf(leaf -> leaf == null || leaf instanceof Map || leaf instanceof List);
    return leaves;
  }

  /** How many values this one is made of. */
  static int weight(@Nullable Object value) {
    AtomicInteger count = new AtomicInteger();
    visit(value, part -> count.incrementAndGet());
    return count.get();
  }

  private static void visit(@Nullable Object value, Consumer<@Nullable Object> visitor) {
    visitor.accept(value);
    if (value instanceof Map<?, ?> map) {
      map.values().forEach(item -> visit(item, visitor));
    } else if (value instanceof List<?> items) {
      items.forEach(item -> visit(item, visitor));
    }
  }
}
