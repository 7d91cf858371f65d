package io.nodepools;

import io.nodepools.internal.Checks;
import io.nodepools.internal.LabelSelector;
import io.nodepools.internal.Text;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Some of a cluster's nodes: those that match a label selector, or those with given names. */
public final class NodeSelection {
  private final @Nullable String selector;
  private final List<String> names;

  private NodeSelection(@Nullable String selector, List<String> names) {
    this.selector = selector;
    this.names = names;
  }

  /** Selects by labels, in the syntax of {@code kubectl -l}. An empty selector is refused. */
  public static NodeSelection matching(String selector) {
    LabelSelector.parseNonEmpty("selector", selector);
    return new NodeSelection(selector, List.of());
  }

  /** Selects by name. An empty list is refused. */
  public static NodeSelection named(Collection<String> names) {
    return new NodeSelection(null, Checks.nodeNames(names));
  }

  /** The label selector, unless nodes are selected by name. */
  public Optional<String> selector() {
    return Optional.ofNullable(selector);
  }

  /** The names; empty if nodes are selected by labels. */
  public List<String> names() {
    return names;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof NodeSelection selection
        && Objects.equals(selector, selection.selector)
        && names.equals(selection.names);
  }

  @Override
  public int hashCode() {
    return Objects.hash(selector, names);
  }

  @Override
  public String toString() {
    return selector == null ? Text.some(names) : "the nodes matching " + selector;
  }
}
