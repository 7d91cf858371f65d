package io.nodepools.internal;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import io.nodepools.AMIReleaseVersion;
import io.nodepools.Amount;
import io.nodepools.HealthCheck;
import io.nodepools.NodeSelection;
import io.nodepools.Size;
import io.nodepools.Taint;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.math.BigDecimal;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns records and this library's values into JSON and back. Keys are the names of their
 * accessors, which the API freezes. Values are read through their builders, so every check applies.
 */
public final class ValueJson {
  /** The key of a list of health checks, of which only the names are written. */
  public static final String HEALTH_CHECKS = "healthChecks";

  /** Says which record of a sealed interface an object is. */
  private static final String KIND = "kind";

  /** The types that are written as their text. */
  private static final Map<Class<?>, Function<String, ?>> PARSERS =
      Map.of(
          String.class, text -> text,
          Duration.class, Duration::parse,
          Instant.class, Instant::parse,
          URI.class, URI::create,
          BigDecimal.class, BigDecimal::new,
          Amount.class, Amount::parse,
          Taint.class, Taint::parse,
          AMIReleaseVersion.class, AMIReleaseVersion::parse,
          HealthCheck.class,
              name -> new NamedCheck(name, (pool, nodes) -> Optional.of("it was not supplied")));

  /** Finding them takes longer than writing a value, which a running change does every 2 s. */
  private static final ClassValue<List<Method>> ACCESSORS =
      new ClassValue<>() {
        @Override
        protected List<Method> computeValue(Class<?> type) {
          return accessors(type);
        }
      };

  private record SizeForm(int min, int desired, int max) {}

  private record SelectionForm(Optional<String> selector, List<String> names) {}

  private final Function<Object, JsonElement> writeSpec;
  private final Function<JsonObject, ?> readSpec;

  /** The functions convert what has a type variable as its type, as a backend's spec has. */
  public ValueJson(Function<Object, JsonElement> writeSpec, Function<JsonObject, ?> readSpec) {
    this.writeSpec = writeSpec;
    this.readSpec = readSpec;
  }

  /** For values that hold no spec. */
  public ValueJson() {
    this(
        spec -> {
          throw unsupported(spec.getClass());
        },
        json -> {
          throw unsupported(Object.class);
        });
  }

  public static JsonObject of(Object value) {
    Class<?> type = value.getClass();
    boolean generated = type.getSimpleName().startsWith("Immutable") && !type.isRecord();
    return new ValueJson().write(value, generated ? type.getSuperclass() : type).getAsJsonObject();
  }

  public JsonElement write(@Nullable Object value, Type type) {
    if (value == null) {
      return JsonNull.INSTANCE;
    } else if (type instanceof TypeVariable) {
      return writeSpec.apply(value);
    } else if (value instanceof Optional<?> optional) {
      return write(optional.orElse(null), argument(type, 0));
    } else if (value instanceof OptionalInt number) {
      return number.isPresent() ? new JsonPrimitive(number.getAsInt()) : JsonNull.INSTANCE;
    } else if (value instanceof OptionalLong number) {
      return number.isPresent() ? new JsonPrimitive(number.getAsLong()) : JsonNull.INSTANCE;
    } else if (value instanceof Collection<?> items) {
      return Json.array(items, item -> write(item, argument(type, 0)));
    } else if (value instanceof Map<?, ?> map) {
      JsonObject object = new JsonObject();
      map.forEach((key, item) -> object.add((String) key, write(item, argument(type, 1))));
      return object;
    }
    return writeSingle(value, classOf(type));
  }

  /** Throws an {@link IllegalArgumentException} that names the field, and quotes no value. */
  public <T> T read(String field, JsonElement json, Class<T> type) {
    return type.cast(readAny(field, json, type));
  }

  private JsonElement writeSingle(Object value, Class<?> type) {
    if (type == HealthCheck.class) {
      return new JsonPrimitive(NamedCheck.nameOf((HealthCheck) value));
    } else if (PARSERS.containsKey(type)) {
      return new JsonPrimitive(value.toString());
    } else if (value instanceof Enum<?> constant) {
      return new JsonPrimitive(constant.name());
    } else if (value instanceof Boolean flag) {
      return new JsonPrimitive(flag);
    } else if (value instanceof Number number) {
      return new JsonPrimitive(number);
    } else if (value instanceof Size size) {
      return of(new SizeForm(size.min(), size.desired(), size.max()));
    } else if (value instanceof NodeSelection nodes) {
      return of(new SelectionForm(nodes.selector(), nodes.names()));
    }
    JsonObject object =
        type.isSealed() ? Json.object(KIND, value.getClass().getSimpleName()) : new JsonObject();
    for (Method accessor : ACCESSORS.get(type.isSealed() ? value.getClass() : type)) {
      object.add(
          accessor.getName(), write(invoke(accessor, value), accessor.getGenericReturnType()));
    }
    return object;
  }

  private Object readAny(String field, JsonElement json, Type generic) {
    if (generic instanceof TypeVariable) {
      return readSpec.apply(object(field, json));
    }
    Class<?> type = classOf(generic);
    boolean absent = json.isJsonNull();
    if (type == Optional.class) {
      return absent ? Optional.empty() : Optional.of(readAny(field, json, argument(generic, 0)));
    } else if (type == OptionalInt.class) {
      return absent ? OptionalInt.empty() : OptionalInt.of(read(field, json, Integer.class));
    } else if (type == OptionalLong.class) {
      return absent ? OptionalLong.empty() : OptionalLong.of(read(field, json, Long.class));
    } else if (Collection.class.isAssignableFrom(type)) {
      require(absent || json.isJsonArray(), field, "must be a list");
      List<Object> items =
          (absent ? new JsonArray() : json.getAsJsonArray())
              .asList().stream().map(item -> readAny(field, item, argument(generic, 0))).toList();
      return type == List.class ? items : new LinkedHashSet<>(items);
    } else if (type == Map.class) {
      Map<String, Object> map = new LinkedHashMap<>();
      (absent ? new JsonObject() : object(field, json))
          .asMap()
          .forEach(
              (key, item) -> map.put(key, readAny(field + "." + key, item, argument(generic, 1))));
      return map;
    }
    require(!absent, field, "is missing");
    return readSingle(field, json, MethodType.methodType(type).wrap().returnType());
  }

  private Object readSingle(String field, JsonElement json, Class<?> type) {
    if (type == Size.class) {
      SizeForm size = read(field, json, SizeForm.class);
      return Size.of(size.min(), size.desired(), size.max());
    } else if (type == NodeSelection.class) {
      SelectionForm nodes = read(field, json, SelectionForm.class);
      return nodes
          .selector()
          .map(NodeSelection::matching)
          .orElseGet(() -> NodeSelection.named(nodes.names()));
    } else if (type.isEnum()
        || PARSERS.containsKey(type)
        || type.getPackageName().equals("java.lang")) {
      try {
        return parse(json.getAsJsonPrimitive().getAsString(), type);
      } catch (RuntimeException e) {
        throw new IllegalArgumentException(field + " is not a valid " + type.getSimpleName());
      }
    }
    JsonObject object = object(field, json).deepCopy();
    Class<?> actual =
        type.isSealed() ? recordOf(field, type, String.valueOf(object.remove(KIND))) : type;
    Map<String, Object> values = new LinkedHashMap<>();
    for (Method accessor : ACCESSORS.get(actual)) {
      String name = accessor.getName();
      JsonElement given = requireNonNullElse(object.remove(name), JsonNull.INSTANCE);
      // A builder has defaults, also for the fields that were added after this JSON was written.
      if (actual.isRecord() || !given.isJsonNull()) {
        values.put(name, readAny(field + "." + name, given, accessor.getGenericReturnType()));
      }
    }
    require(
        object.isEmpty(),
        field,
        "has fields that this release does not know: " + Text.some(object.keySet()));
    return build(actual, values);
  }

  private static Object parse(String text, Class<?> type) {
    if (type.isEnum()) {
      return Arrays.stream(type.getEnumConstants())
          .filter(constant -> ((Enum<?>) constant).name().equals(text))
          .findFirst()
          .orElseThrow();
    } else if (type == Boolean.class) {
      return requireNonNull(Map.of("true", true, "false", false).get(text));
    } else if (type == Integer.class) {
      return new BigDecimal(text).intValueExact();
    } else if (type == Long.class) {
      return new BigDecimal(text).longValueExact();
    }
    return type == Double.class
        ? Double.valueOf(text)
        : requireNonNull(PARSERS.get(type)).apply(text);
  }

  private static Class<?> recordOf(String field, Class<?> sealed, String quotedKind) {
    return records(sealed)
        .filter(type -> Text.quote(type.getSimpleName()).equals(quotedKind))
        .findFirst()
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    field + " is of a kind that this release does not know"));
  }

  private static Stream<Class<?>> records(Class<?> type) {
    return type.isSealed()
        ? Arrays.stream(type.getPermittedSubclasses()).flatMap(ValueJson::records)
        : Stream.of(type);
  }

  private static List<Method> accessors(Class<?> type) {
    if (type.isRecord()) {
      return Arrays.stream(type.getRecordComponents()).map(RecordComponent::getAccessor).toList();
    }
    return Arrays.stream(generated(type).getDeclaredFields())
        .flatMap(field -> methods(type, field.getName(), 0))
        .toList();
  }

  private static Object build(Class<?> type, Map<String, Object> values) {
    if (type.isRecord()) {
      List<Class<?>> components =
          ACCESSORS.get(type).stream().<Class<?>>map(Method::getReturnType).toList();
      Constructor<?> canonical =
          Arrays.stream(type.getDeclaredConstructors())
              .filter(found -> List.of(found.getParameterTypes()).equals(components))
              .findFirst()
              .orElseThrow();
      return requireNonNull(invoke(canonical, null, values.values().toArray()));
    }
    Object builder =
        requireNonNull(
            invoke(methods(generated(type), "builder", 0).findFirst().orElseThrow(), null));
    values.forEach(
        (name, value) ->
            invoke(
                methods(builder.getClass(), name, 1)
                    .filter(
                        setter ->
                            setter.getParameterTypes()[0].isPrimitive()
                                ? value instanceof Number || value instanceof Boolean
                                : setter.getParameterTypes()[0].isInstance(value))
                    .findFirst()
                    .orElseThrow(() -> unsupported(type)),
                builder,
                value));
    return requireNonNull(
        invoke(methods(builder.getClass(), "build", 0).findFirst().orElseThrow(), builder));
  }

  private static Stream<Method> methods(Class<?> type, String name, int parameters) {
    return Arrays.stream(type.getDeclaredMethods())
        .filter(method -> Modifier.isPublic(method.getModifiers()))
        .filter(
            method -> method.getName().equals(name) && method.getParameterCount() == parameters);
  }

  private static @Nullable Object invoke(
      Executable member, @Nullable Object target, Object... arguments) {
    try {
      member.setAccessible(true);
      return member instanceof Method method
          ? method.invoke(target, arguments)
          : ((Constructor<?>) member).newInstance(arguments);
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException(Text.messageOf(requireNonNullElse(e.getCause(), e)), e);
    }
  }

  private static Class<?> generated(Class<?> type) {
    try {
      return Class.forName(
          type.getPackageName() + ".Immutable" + type.getSimpleName(),
          false,
          type.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw unsupported(type);
    }
  }

  private static Class<?> classOf(Type type) {
    return (Class<?>) (type instanceof ParameterizedType generic ? generic.getRawType() : type);
  }

  private static Type argument(Type type, int index) {
    return ((ParameterizedType) type).getActualTypeArguments()[index];
  }

  private static JsonObject object(String field, JsonElement json) {
    require(json.isJsonObject(), field, "must be an object");
    return json.getAsJsonObject();
  }

  private static void require(boolean holds, String field, String rule) {
    if (!holds) {
      throw new IllegalArgumentException(field + " " + rule);
    }
  }

  private static IllegalArgumentException unsupported(Class<?> type) {
    return new IllegalArgumentException(type.getName() + " has no JSON form");
  }
}
