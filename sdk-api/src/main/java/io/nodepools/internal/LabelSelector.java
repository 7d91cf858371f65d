package io.nodepools.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A Kubernetes label selector, in the syntax of {@code kubectl -l}. */
public final class LabelSelector {
  private static final String KEY = "([^\\s,=!<>()]+)";
  private static final Pattern EXISTS = Pattern.compile("(!?)\\s*" + KEY);
  private static final Pattern COMPARES = Pattern.compile(KEY + "\\s*(==|=|!=|<|>)\\s*(\\S*)");
  private static final Pattern IN_SET = Pattern.compile(KEY + "\\s+(in|notin)\\s*\\(([^()]*)\\)");

  private final List<Predicate<Map<String, String>>> requirements;

  private LabelSelector(List<Predicate<Map<String, String>>> requirements) {
    this.requirements = requirements;
  }

  /** Parses a selector; an empty one matches everything. */
  public static LabelSelector parse(String field, String text) {
    List<Predicate<Map<String, String>>> requirements = new ArrayList<>();
    if (!text.isBlank()) {
      for (String term : terms(text)) {
        requirements.add(requirement(field, text, term.strip()));
      }
    }
    return new LabelSelector(requirements);
  }

  /** Parses a selector that chooses what to disturb, where "everything" is never meant. */
  public static LabelSelector parseNonEmpty(String field, String text) {
    Checks.that(
        !text.isBlank(), field, text, "must not be empty, since that would match everything");
    return parse(field, text);
  }

  public boolean matches(Map<String, String> labels) {
    for (Predicate<Map<String, String>> requirement : requirements) {
      if (!requirement.test(labels)) {
        return false;
      }
    }
    return true;
  }

  private static List<String> terms(String text) {
    List<String> terms = new ArrayList<>();
    boolean inSet = false;
    int start = 0;
    for (int at = 0; at < text.length(); at++) {
      char character = text.charAt(at);
      if (character == '(' || character == ')') {
        inSet = character == '(';
      } else if (character == ',' && !inSet) {
        terms.add(text.substring(start, at));
        start = at + 1;
      }
    }
    terms.add(text.substring(start));
    return terms;
  }

  private static Predicate<Map<String, String>> requirement(
      String field, String text, String term) {
    Matcher exists = EXISTS.matcher(term);
    if (exists.matches()) {
      String key = key(field, exists.group(2));
      boolean wanted = exists.group(1).isEmpty();
      return labels -> labels.containsKey(key) == wanted;
    }
    Matcher inSet = IN_SET.matcher(term);
    if (inSet.matches()) {
      List<String> values =
          Arrays.stream(inSet.group(3).split(",", -1)).map(String::strip).toList();
      return oneOf(field, inSet.group(1), values, inSet.group(2).equals("in"));
    }
    Matcher compares = COMPARES.matcher(term);
    Checks.that(
        compares.matches(),
        field,
        text,
        "has a term that is not key, !key, key=value, key!=value or key in (a,b): "
            + Text.quote(term));
    String operator = compares.group(2);
    if (operator.equals("<") || operator.equals(">")) {
      return ordered(field, compares.group(1), compares.group(3), operator.equals("<") ? -1 : 1);
    }
    return oneOf(field, compares.group(1), List.of(compares.group(3)), !operator.equals("!="));
  }

  private static Predicate<Map<String, String>> oneOf(
      String field, String rawKey, List<String> values, boolean wanted) {
    String key = key(field, rawKey);
    values.forEach(value -> Checks.labelValue(field + " value", value));
    return labels -> (labels.containsKey(key) && values.contains(labels.get(key))) == wanted;
  }

  private static Predicate<Map<String, String>> ordered(
      String field, String rawKey, String bound, int sign) {
    String key = key(field, rawKey);
    Checks.that(isNumber(bound), field + " value", bound, "must be a whole number");
    return labels -> {
      String value = labels.getOrDefault(key, "");
      return isNumber(value) && Long.signum(Long.parseLong(value) - Long.parseLong(bound)) == sign;
    };
  }

  private static boolean isNumber(String text) {
    return text.matches("[0-9]{1,18}");
  }

  private static String key(String field, String key) {
    Checks.labelKey(field + " key", key);
    return key;
  }
}
