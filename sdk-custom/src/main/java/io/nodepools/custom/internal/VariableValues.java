package io.nodepools.custom.internal;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.nodepools.custom.Jinja;
import io.nodepools.custom.Variables;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Json;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The values of Ansible variables, and their two JSON forms. */
public final class VariableValues {
  public static final int MAX_NESTING = 32;

  /** In a stored spec, an object with this one key is a template. */
  private static final String TEMPLATE = "__jinja";

  /** In an inventory, an object with this one key is text that Ansible never evaluates. */
  public static final String LITERAL = "__ansible_unsafe";

  private VariableValues() {}

  /** Whether a key would make an object stand for something else. */
  public static boolean isMarker(String key) {
    return key.equals(TEMPLATE) || key.startsWith("__ansible");
  }

  /** Returns an unchangeable copy, with one type for each kind of number. */
  public static @Nullable Object frozen(String variable, @Nullable Object value) {
    return frozen(variable, value, 0);
  }

  private static @Nullable Object frozen(String variable, @Nullable Object value, int depth) {
    Checks.that(
        depth <= MAX_NESTING,
        "variable",
        variable,
        "is nested deeper than " + MAX_NESTING + " levels");
    if (value == null
        || value instanceof String
        || value instanceof Boolean
        || value instanceof Jinja) {
      return value;
    }
    if (value instanceof Number number) {
      return number(variable, number.toString());
    }
    if (value instanceof Collection<?> items) {
      List<@Nullable Object> copy = new ArrayList<>();
      items.forEach(item -> copy.add(frozen(variable, item, depth + 1)));
      return Collections.unmodifiableList(copy);
    }
    Checks.that(
        value instanceof Map, "variable", variable, "cannot hold a " + value.getClass().getName());
    Map<String, @Nullable Object> copy = new LinkedHashMap<>();
    ((Map<?, ?>) value)
        .forEach(
            (key, item) -> {
              Checks.that(
                  key instanceof String text && !isMarker(text),
                  "variable",
                  variable,
                  "has a key that is not a string, or is __jinja, or starts with __ansible");
              copy.put(String.valueOf(key), frozen(variable, item, depth + 1));
            });
    return Collections.unmodifiableMap(copy);
  }

  private static Object number(String variable, String text) {
    if (text.matches("-?[0-9]+")) {
      BigInteger whole = new BigInteger(text);
      return whole.bitLength() < Long.SIZE ? (Object) whole.longValue() : whole;
    }
    double fraction = Double.parseDouble(text);
    Checks.that(Double.isFinite(fraction), "variable", variable, "must hold a finite number");
    return fraction;
  }

  /** The form for an inventory or for {@code -e}, in which only templates are evaluated. */
  public static JsonElement forAnsible(@Nullable Object value) {
    return toJson(
        value,
        text ->
            text.contains("{") || text.startsWith("#jinja2")
                ? Json.object(LITERAL, text)
                : new JsonPrimitive(text),
        JsonPrimitive::new);
  }

  public static JsonElement stored(Variables variables) {
    return toJson(
        variables.asMap(), JsonPrimitive::new, template -> Json.object(TEMPLATE, template));
  }

  /** Reads the stored form. Without {@code templates}, one of those is refused. */
  public static Variables fromStored(JsonObject stored, boolean templates) {
    Map<String, @Nullable Object> values = new LinkedHashMap<>();
    stored.asMap().forEach((name, value) -> values.put(name, fromJson(value, templates)));
    return Variables.of(values);
  }

  private static @Nullable Object fromJson(JsonElement json, boolean templates) {
    if (json instanceof JsonPrimitive scalar) {
      return scalar.isBoolean()
          ? (Object) scalar.getAsBoolean()
          : scalar.isNumber() ? scalar.getAsNumber() : scalar.getAsString();
    }
    if (json instanceof JsonArray array) {
      List<@Nullable Object> items = new ArrayList<>();
      array.forEach(item -> items.add(fromJson(item, templates)));
      return items;
    }
    if (!(json instanceof JsonObject object)) {
      return null;
    }
    if (templates && object.has(TEMPLATE)) {
      return Jinja.of(Json.text(object, TEMPLATE));
    }
    Map<String, @Nullable Object> entries = new LinkedHashMap<>();
    object.asMap().forEach((key, item) -> entries.put(key, fromJson(item, templates)));
    return entries;
  }

  private static JsonElement toJson(
      @Nullable Object value,
      Function<String, JsonElement> literal,
      Function<String, JsonElement> template) {
    if (value instanceof String text) {
      return literal.apply(text);
    } else if (value instanceof Jinja jinja) {
      return template.apply(jinja.template());
    } else if (value instanceof Boolean flag) {
      return new JsonPrimitive(flag);
    } else if (value instanceof Number number) {
      return new JsonPrimitive(number);
    } else if (value instanceof Collection<?> items) {
      return Json.array(items, item -> toJson(item, literal, template));
    } else if (value instanceof Map<?, ?> entries) {
      JsonObject object = new JsonObject();
      entries.forEach(
          (key, item) -> object.add(String.valueOf(key), toJson(item, literal, template)));
      return object;
    }
    return JsonNull.INSTANCE;
  }
}
