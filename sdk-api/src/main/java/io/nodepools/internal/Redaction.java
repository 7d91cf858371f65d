package io.nodepools.internal;

import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Takes secrets out of the words of a server or a program, which may repeat what it was given. It
 * hides those that it is told of, and those that look the part.
 */
public final class Redaction {
  public static final String HIDDEN = "[hidden]";

  private static final int SHORTEST_SECRET = 4;

  /** A name is weak evidence, and {@code USE_TOKEN=false} holds no secret. */
  private static final int SHORTEST_BY_NAME = 6;

  private static final Pattern SECRET_NAME = Pattern.compile("(?i)secret|token|password");
  private static final Pattern SECRET_SHAPE =
      Pattern.compile(
          String.join(
              "|",
              "-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(-----END [A-Z ]*-----)?",
              // A login in a URL, and a PEM file in base64.
              "(?<=://)[^/\\s]+(?=@)",
              "LS0tLS1CRUdJTi[A-Za-z0-9+/=]*",
              // AWS answers a wrong signature with the headers that were signed.
              "(?i:(?<=x-amz-security-token[:=])[A-Za-z0-9+/=%]+)"));

  /** What stands for each secret. The longest come first, since one may be a part of another. */
  private final Map<String, String> replacements =
      new TreeMap<>(
          Comparator.comparingInt(String::length)
              .reversed()
              .thenComparing(Comparator.naturalOrder()));

  /** Hides what a program is given in its variables and flags. */
  public static Redaction of(ProcessBuilder program) {
    Redaction redaction = new Redaction().hideSecretsAmong(program.environment());
    String previous = "";
    for (String word : program.command()) {
      String[] flag = word.split("=", 2);
      if (word.startsWith("-") && flag.length == 2) {
        redaction.hideSecretsAmong(Map.of(flag[0], flag[1]));
      } else if (!word.startsWith("-") && previous.startsWith("-") && !previous.contains("=")) {
        redaction.hideSecretsAmong(Map.of(previous, word));
      }
      previous = word;
    }
    return redaction;
  }

  public Redaction hide(String secret) {
    return replace(secret, HIDDEN);
  }

  /** Hides the values whose names say that they are secret. Each name then stands for its value. */
  public Redaction hideSecretsAmong(Map<String, String> settings) {
    settings.forEach(
        (name, value) -> {
          if (value.length() >= SHORTEST_BY_NAME && SECRET_NAME.matcher(name).find()) {
            replace(value, "[" + name + "]");
          }
        });
    return this;
  }

  public String applyTo(String text) {
    String cleaned = text;
    for (Map.Entry<String, String> secret : replacements.entrySet()) {
      cleaned = cleaned.replace(secret.getKey(), secret.getValue());
    }
    return SECRET_SHAPE.matcher(cleaned).replaceAll(HIDDEN);
  }

  /** Line by line, since output comes in lines and a line break may be printed as an escape. */
  private Redaction replace(String secret, String replacement) {
    secret
        .lines()
        .map(String::strip)
        .filter(line -> line.length() >= SHORTEST_SECRET)
        .forEach(line -> replacements.put(line, replacement));
    return this;
  }
}
