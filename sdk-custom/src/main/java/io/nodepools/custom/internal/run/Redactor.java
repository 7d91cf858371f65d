package io.nodepools.custom.internal.run;

import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Machine;
import io.nodepools.internal.Redaction;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes secrets out of what Ansible says: those that we know of, and those that look the part. */
public final class Redactor {

  private static final Pattern SECRET_NAME =
      Pattern.compile("(?i)pass|pwd|token|secret|credential|key$|auth$");

  /** A bootstrap token, and a certificate key. */
  private static final Pattern JOIN_SECRET =
      Pattern.compile("\\b[a-z0-9]{6}\\.[a-z0-9]{16}\\b|(?<!sha256:)\\b[0-9a-fA-F]{64}\\b");

  private final Redaction redaction = new Redaction();

  private Redactor() {}

  public static Redactor of(ClusterSpec spec, Collection<String> credentials) {
    Redactor redactor = new Redactor();
    credentials.forEach(credential -> redactor.collect(credential, true));
    ClusterVariables.everyScope(spec).forEach(scope -> redactor.collect(scope.asMap(), false));
    return redactor;
  }

  public static Redactor of(List<Machine> machines) {
    Redactor redactor = new Redactor();
    machines.forEach(machine -> redactor.collect(machine.variables().asMap(), false));
    return redactor;
  }

  /** Adds the secrets among the variables that Ansible runs with. */
  void hideEnvironment(Map<String, String> variables) {
    redaction.hideSecretsAmong(variables);
  }

  /** Returns the text on one line, with no secret in it. */
  public String clean(String text) {
    return JOIN_SECRET
        .matcher(redaction.applyTo(text))
        .replaceAll(Redaction.HIDDEN)
        .replaceAll("[\\s\\p{Cntrl}]+", " ")
        .strip();
  }

  private void collect(@Nullable Object value, boolean secret) {
    if (value instanceof Map<?, ?> entries) {
      entries.forEach(
          (key, item) -> collect(item, secret || SECRET_NAME.matcher(String.valueOf(key)).find()));
    } else if (value instanceof Collection<?> items) {
      items.forEach(item -> collect(item, secret));
    } else if (secret && (value instanceof String || value instanceof Number)) {
      redaction.hide(value.toString());
    }
  }
}
