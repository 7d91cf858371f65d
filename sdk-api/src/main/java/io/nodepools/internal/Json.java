package io.nodepools.internal;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import com.google.gson.stream.MalformedJsonException;
import java.io.IOException;
import java.io.Reader;
import java.io.StringReader;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads and builds JSON trees. Reads treat a missing, null or mistyped field as absent, which is
 * what lets the library work with servers newer than itself.
 */
public final class Json {
  /** Well above the 10,000 levels that an API server accepts. */
  private static final int MAX_SKIPPED_NESTING = 30_000;

  private Json() {}

  /** Builds an object from keys and values: text, numbers, booleans, maps, collections or JSON. */
  public static JsonObject object(@Nullable Object... keysAndValues) {
    JsonObject object = new JsonObject();
    for (int index = 0; index < keysAndValues.length; index += 2) {
      object.add(String.valueOf(keysAndValues[index]), element(keysAndValues[index + 1]));
    }
    return object;
  }

  public static JsonArray strings(Collection<String> values) {
    return array(values, JsonPrimitive::new);
  }

  public static <T> JsonArray array(Collection<T> values, Function<T, JsonElement> toJson) {
    JsonArray array = new JsonArray();
    values.forEach(value -> array.add(toJson.apply(value)));
    return array;
  }

  /** Parses an object, leaving out the named fields at any depth. */
  public static JsonObject parse(Reader text, Set<String> skipped) throws IOException {
    return read(new BoundedJsonReader(text), skipped);
  }

  /**
   * Returns a reader for objects that others wrote, from which {@link #read} takes anything nested
   * too deeply as null. Failing would let one object spoil the list or the watch that it is in.
   */
  public static JsonReader ofServer(Reader text) {
    JsonReader reader = new JsonReader(text);
    NewerGson.raiseNestingLimit(reader, MAX_SKIPPED_NESTING);
    return reader;
  }

  /** Parses a caller's text. The error quotes none of it, since it may be secret. */
  public static JsonObject parseObject(String field, String text) {
    try (JsonReader reader = new BoundedJsonReader(new StringReader(text))) {
      JsonObject object = read(reader, Set.of());
      if (reader.peek() == JsonToken.END_DOCUMENT) {
        return object;
      }
    } catch (IOException e) {
      // Reported below, without the parser's words.
    }
    throw new IllegalArgumentException(field + " must be one JSON object");
  }

  /** Parses one value of any type; empty unless the text is nothing but strict JSON. */
  public static Optional<JsonElement> parseStrictly(String text) {
    try (JsonReader reader = new BoundedJsonReader(new StringReader(text))) {
      NewerGson.makeStrict(reader);
      // JsonParser would make the reader lenient.
      JsonElement value = new Gson().getAdapter(JsonElement.class).read(reader);
      return reader.peek() == JsonToken.END_DOCUMENT ? Optional.of(value) : Optional.empty();
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  /** Builds an object as {@link #object} does, less the fields that are null or empty. */
  public static JsonObject sparse(@Nullable Object... keysAndValues) {
    return withoutEmpty(object(keysAndValues));
  }

  /** Removes the object's fields that are null, or empty objects or arrays, and returns it. */
  public static JsonObject withoutEmpty(JsonObject object) {
    object.asMap().values().removeIf(Json::isEmpty);
    return object;
  }

  /** Whether the value is null, or an empty object or array. */
  public static boolean isEmpty(JsonElement value) {
    return value.isJsonNull() || value.equals(new JsonObject()) || value.equals(new JsonArray());
  }

  /** Prints for people, with nulls kept. */
  public static String pretty(JsonElement value) {
    return new GsonBuilder()
        .setPrettyPrinting()
        .disableHtmlEscaping()
        .serializeNulls()
        .create()
        .toJson(value);
  }

  /** Returns a copy with the keys of every object in alphabetical order. */
  public static JsonElement sorted(JsonElement value) {
    if (value instanceof JsonArray array) {
      return array(array.asList(), Json::sorted);
    }
    if (value instanceof JsonObject object) {
      JsonObject sorted = new JsonObject();
      new TreeMap<>(object.asMap()).forEach((key, child) -> sorted.add(key, sorted(child)));
      return sorted;
    }
    return value;
  }

  /** Reads the object at the reader's position, leaving out the named fields at any depth. */
  public static JsonObject read(JsonReader reader, Set<String> skipped) throws IOException {
    return read(reader, skipped, 1);
  }

  private static JsonObject read(JsonReader reader, Set<String> skipped, int depth)
      throws IOException {
    if (reader.peek() != JsonToken.BEGIN_OBJECT) {
      throw new MalformedJsonException("expected a JSON object at " + reader.getPath());
    }
    JsonObject object = new JsonObject();
    reader.beginObject();
    while (reader.hasNext()) {
      String name = reader.nextName();
      if (skipped.contains(name)) {
        reader.skipValue();
      } else {
        object.add(name, readValue(reader, skipped, depth));
      }
    }
    reader.endObject();
    return object;
  }

  /** The object at this path, or an empty one. */
  public static JsonObject at(JsonObject root, String... path) {
    return find(root, path) instanceof JsonObject object ? object : new JsonObject();
  }

  public static Optional<String> optionalText(JsonObject root, String... path) {
    return Optional.of(text(root, path)).filter(text -> !text.isEmpty());
  }

  /** The text at this path, or the empty text. */
  public static String text(JsonObject root, String... path) {
    return find(root, path) instanceof JsonPrimitive value ? value.getAsString() : "";
  }

  public static boolean isTrue(JsonObject root, String... path) {
    return text(root, path).equals("true");
  }

  public static long number(long otherwise, JsonObject root, String... path) {
    return find(root, path) instanceof JsonPrimitive value && value.isNumber()
        ? value.getAsLong()
        : otherwise;
  }

  public static Optional<Instant> time(JsonObject root, String... path) {
    try {
      return optionalText(root, path).map(text -> OffsetDateTime.parse(text).toInstant());
    } catch (DateTimeParseException e) {
      return Optional.empty();
    }
  }

  /** The objects in the array at this path. */
  public static List<JsonObject> objects(JsonObject root, String... path) {
    // No stream: each pod takes a dozen of these, mostly of nothing, and often in a cold JVM.
    if (!(find(root, path) instanceof JsonArray array)) {
      return List.of();
    }
    List<JsonObject> objects = new ArrayList<>(array.size());
    for (JsonElement item : array) {
      if (item instanceof JsonObject object) {
        objects.add(object);
      }
    }
    return Collections.unmodifiableList(objects);
  }

  /** The texts in the array at this path. */
  public static List<String> texts(JsonObject root, String... path) {
    return items(root, path)
        .filter(JsonElement::isJsonPrimitive)
        .map(JsonElement::getAsString)
        .toList();
  }

  /** The object at this path as a map of texts. */
  public static Map<String, String> map(JsonObject root, String... path) {
    Map<String, String> map = new LinkedHashMap<>();
    for (Map.Entry<String, JsonElement> entry : at(root, path).entrySet()) {
      if (entry.getValue() instanceof JsonPrimitive value) {
        map.put(entry.getKey(), value.getAsString());
      }
    }
    return map;
  }

  private static Stream<JsonElement> items(JsonObject root, String... path) {
    return find(root, path) instanceof JsonArray array ? array.asList().stream() : Stream.empty();
  }

  private static @Nullable JsonElement find(JsonObject root, String... path) {
    JsonElement found = root;
    for (String key : path) {
      found = found instanceof JsonObject object ? object.get(key) : null;
    }
    return found;
  }

  private static JsonElement readValue(JsonReader reader, Set<String> skipped, int depth)
      throws IOException {
    if (depth > BoundedJsonReader.MAX_NESTING) {
      reader.skipValue();
      return JsonNull.INSTANCE;
    }
    switch (reader.peek()) {
      case BEGIN_OBJECT -> {
        return read(reader, skipped, depth + 1);
      }
      case BEGIN_ARRAY -> {
        JsonArray array = new JsonArray();
        reader.beginArray();
        while (reader.hasNext()) {
          array.add(readValue(reader, skipped, depth + 1));
        }
        reader.endArray();
        return array;
      }
      case STRING -> {
        return new JsonPrimitive(reader.nextString());
      }
      default -> {
        try {
          return JsonParser.parseReader(reader);
        } catch (JsonParseException e) {
          throw new IOException(e);
        }
      }
    }
  }

  private static JsonElement element(@Nullable Object value) {
    if (value == null) {
      return JsonNull.INSTANCE;
    } else if (value instanceof JsonElement json) {
      return json;
    } else if (value instanceof Number number) {
      return new JsonPrimitive(number);
    } else if (value instanceof Boolean flag) {
      return new JsonPrimitive(flag);
    } else if (value instanceof Collection<?> items) {
      return array(items, Json::element);
    } else if (value instanceof Map<?, ?> map) {
      JsonObject object = new JsonObject();
      map.forEach((key, item) -> object.add(String.valueOf(key), element(item)));
      return object;
    }
    return new JsonPrimitive(value.toString());
  }
}
