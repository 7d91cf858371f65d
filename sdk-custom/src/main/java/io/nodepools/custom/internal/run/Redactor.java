package io.nodepools.custom.internal.run;

import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Machine;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Takes secrets out of what Ansible says: those that we know of, and those that look the part. */
public final class Redactor {
  private static final String HIDDEN = "[hidden]";
  private static final int SHORTEST_SECRET = 4;
  private static final Pattern SECRET_NAME =
      Pattern.compile("(?i)pass|pwd|token|secret|credential|key$|auth$");
  private static final Pattern SECRET_SHAPE =
      Pattern.compile(
          String.join(
              "|",
              "-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*-----)?",
              // A login in a URL, a bootstrap token, a certificate key, and a PEM file in base64.
              "(?<=://)[^/\\s]+(?=@)",
              "\\b[a-z0-9]{6}\\.[a-z0-9]{16}\\b",
              "(?<!sha256:)\\b[0-9a-fA-F]{64}\\b",
              "LS0tLS1CRUdJTi[A-Za-z0-9+/=]*"));

  /** Longest first, since one may be a part of another. */
  private final Set<String> secrets =
      new TreeSet<>(
          Comparator.comparingInt(String::length)
              .reversed()
              .thenComparing(Comparator.naturalOrder()));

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

  /** Returns the text on one line, with no secret in it. */
  public String clean(String text) {
    String cleaned = text;
    for (String secret : secrets) {
      cleaned = cleaned.replace(secret, HIDDEN);
    }
    return SECRET_SHAPE
        .matcher(cleaned)
        .replaceAll(HIDDEN)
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
      // Line by line, since Ansible may print a line break as an escape.
      value
          .toString()
          .lines()
          .map(String::strip)
          .filter(line -> line.length() >= SHORTEST_SECRET)
          .forEach(secrets::add);
    }
  }
}
