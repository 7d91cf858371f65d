package io.nodepools.custom;

import static java.util.Objects.requireNonNull;

import org.jspecify.annotations.Nullable;

/**
 * Text that Ansible evaluates, for use in {@link Variables}. A template can run commands where the
 * playbook runs, so never make one from text that you do not trust.
 */
public final class Jinja {
  private final String template;

  private Jinja(String template) {
    this.template = template;
  }

  /** Marks this text as a template. */
  public static Jinja of(String template) {
    return new Jinja(requireNonNull(template, "template"));
  }

  /** The template's text. */
  public String template() {
    return template;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Jinja jinja && template.equals(jinja.template);
  }

  @Override
  public int hashCode() {
    return template.hashCode();
  }

  @Override
  public String toString() {
    return "a Jinja template";
  }
}
