package io.nodepools.internal;

import io.nodepools.NodepoolException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Checks of single values. Each throws {@link IllegalArgumentException} naming the field. */
public final class Checks {
  private static final Pattern POOL_NAME = Pattern.compile("[A-Za-z0-9][A-Za-z0-9._-]{0,252}");
  private static final Pattern DNS_LABEL = Pattern.compile("[a-z0-9]([-a-z0-9]*[a-z0-9])?");
  private static final Pattern LABEL_WORD =
      Pattern.compile("[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?");
  private static final String LABEL_WORD_RULE =
      "at most 63 letters, digits, '-', '_' or '.', starting and ending with a letter or digit";

  private Checks() {}

  public static void that(boolean holds, String field, Object value, String rule) {
    if (!holds) {
      String shown = value instanceof String text ? Text.quote(text) : String.valueOf(value);
      throw new IllegalArgumentException(field + " " + shown + " " + rule);
    }
  }

  /** The widest form that any backend takes; each backend narrows it. */
  public static String poolName(String name) {
    that(
        POOL_NAME.matcher(name).matches(),
        "name",
        name,
        "must be 1 to 253 letters, digits, '-', '_' or '.', starting with a letter or digit");
    return name;
  }

  public static void dnsLabel(String field, String value, int maxLength) {
    that(
        value.length() <= maxLength && DNS_LABEL.matcher(value).matches(),
        field,
        value,
        "must be 1 to "
            + maxLength
            + " lower-case letters, digits or '-', starting and ending with a letter or digit");
  }

  /** Returns the names without repeats, refusing an empty list and anything that is no name. */
  public static List<String> nodeNames(Collection<String> names) {
    that(!names.isEmpty(), "nodes", names, "must name at least one node");
    for (String name : names) {
      that(isDnsSubdomain(name), "node", name, "is not a valid node name");
    }
    return List.copyOf(new LinkedHashSet<>(names));
  }

  public static void labelKey(String field, String key) {
    int slash = key.indexOf('/');
    boolean prefixValid = slash < 0 || isDnsSubdomain(key.substring(0, slash));
    that(
        prefixValid && LABEL_WORD.matcher(key.substring(slash + 1)).matches(),
        field,
        key,
        "must be an optional lower-case DNS prefix and '/', then " + LABEL_WORD_RULE);
  }

  public static void labelValue(String field, String value) {
    that(
        value.isEmpty() || LABEL_WORD.matcher(value).matches(),
        field,
        value,
        "must be empty or " + LABEL_WORD_RULE);
  }

  public static void labels(String field, Map<String, String> labels) {
    labels.forEach(
        (key, value) -> {
          labelKey(field + " key", key);
          labelValue(field + "[" + key + "]", value);
        });
  }

  public static void positive(String field, long value) {
    that(value > 0, field, value, "must be above 0");
  }

  public static void notNegative(String field, long value) {
    that(value >= 0, field, value, "must not be negative");
  }

  public static void between(String field, long value, long least, long most) {
    that(value >= least && value <= most, field, value, "must be from " + least + " to " + most);
  }

  public static void positive(String field, Duration value) {
    that(!value.isNegative() && !value.isZero(), field, value, "must be above 0");
  }

  public static void notNegative(String field, Duration value) {
    that(!value.isNegative(), field, value, "must not be negative");
  }

  /** Runs checks made during a call, where a failure is a {@link NodepoolException}. */
  public static <T> T argument(Supplier<T> checked) {
    try {
      return checked.get();
    } catch (IllegalArgumentException e) {
      throw new NodepoolException(NodepoolException.Code.INVALID_ARGUMENT, Text.messageOf(e), e);
    }
  }

  /** Guards a call that destroys a whole cluster against being aimed at the wrong one. */
  public static void confirmation(String given, String cluster) {
    if (!given.equals(cluster)) {
      throw new NodepoolException(
          NodepoolException.Code.INVALID_ARGUMENT,
          "The confirmation must be the cluster's name, "
              + cluster
              + ", and not "
              + Text.quote(given));
    }
  }

  private static boolean isDnsSubdomain(String text) {
    return text.length() <= 253
        && Arrays.stream(text.split("\\.", -1)).allMatch(part -> DNS_LABEL.matcher(part).matches());
  }

  /** Reads a count that was stored as a number or as text. */
  public static int count(String field, String text) {
    that(
        text.matches("[0-9]{1,10}") && Long.parseLong(text) <= Integer.MAX_VALUE,
        field,
        text,
        "must be a whole number");
    return Integer.parseInt(text);
  }
}
