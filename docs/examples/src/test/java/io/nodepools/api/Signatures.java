package io.nodepools.api;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toCollection;

import java.lang.reflect.AnnotatedArrayType;
import java.lang.reflect.AnnotatedParameterizedType;
import java.lang.reflect.AnnotatedType;
import java.lang.reflect.AnnotatedWildcardType;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.TypeVariable;
import java.util.HashSet;
import java.util.Set;
import java.util.SortedSet;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All that a program can rely on in one compiled type, as one line of text for each fact. */
final class Signatures {
  /** Starts the line of a method that a program's own subtype has to implement. */
  static final String MUST_IMPLEMENT = "abstract ";

  private static final Set<String> OF_EVERY_OBJECT = Set.of("equals", "hashCode", "toString");

  private final Class<?> type;
  private final SortedSet<String> facts = new TreeSet<>();
  private final Set<Class<?>> mentioned = new HashSet<>();

  Signatures(Class<?> type) {
    this.type = type;
    facts.add("(" + kind() + ") " + variables(type.getTypeParameters()));
    if (isExtensible()) {
      facts.add("(extensible)");
    }
    Stream.concat(
            Stream.ofNullable(type.getAnnotatedSuperclass()),
            Stream.of(type.getAnnotatedInterfaces()))
        .filter(parent -> parent.getType() != Object.class && !type.isEnum())
        .forEach(parent -> facts.add("(is a) " + text(parent)));
    Stream.of(type.getDeclaredFields())
        .filter(field -> Project.isVisible(field.getModifiers()))
        .forEach(this::add);
    Stream.concat(Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
        .filter(
            member ->
                Project.isVisible(member.getModifiers())
                    && !member.isSynthetic()
                    && !isImplied(member))
        .forEach(this::add);
  }

  SortedSet<String> facts() {
    return facts.stream().map(String::strip).collect(toCollection(TreeSet::new));
  }

  /** The classes that the signatures name. */
  Set<Class<?>> mentioned() {
    return mentioned;
  }

  private String kind() {
    if (type.isEnum()) {
      return "enum";
    }
    if (type.isRecord()) {
      return "record";
    }
    if (type.isInterface()) {
      return "interface";
    }
    return isExtensible() && Modifier.isAbstract(type.getModifiers()) ? "abstract class" : "class";
  }

  /** Builders are interfaces only to hide generated classes, and may gain methods. */
  private boolean isExtensible() {
    if (type.isInterface()) {
      return !type.isSealed() && !type.getSimpleName().equals("Builder");
    }
    return !Modifier.isFinal(type.getModifiers())
        && Stream.of(type.getDeclaredConstructors())
            .anyMatch(constructor -> Project.isVisible(constructor.getModifiers()));
  }

  private boolean isImplied(Executable member) {
    return OF_EVERY_OBJECT.contains(member.getName())
        || (type.isEnum() && member.getName().matches("values|valueOf"));
  }

  private void add(Field field) {
    if (field.isEnumConstant()) {
      facts.add(field.getName());
      return;
    }
    String fact =
        modifiers(field.getModifiers(), Modifier.FINAL)
            + field.getName()
            + ": "
            + text(field.getAnnotatedType());
    // The compiler copies a constant's value into the program.
    boolean constant =
        Modifier.isStatic(field.getModifiers())
            && (field.getType().isPrimitive() || field.getType() == String.class);
    try {
      facts.add(constant ? fact + " = " + field.get(null) : fact);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(e);
    }
  }

  private void add(Executable member) {
    String parameters = texts(member.getAnnotatedParameterTypes(), ", ");
    StringBuilder fact =
        new StringBuilder(
            modifiers(
                member.getModifiers(), isExtensible() ? Modifier.ABSTRACT | Modifier.FINAL : 0));
    fact.append(member instanceof Method ? member.getName() : "new")
        .append(variables(member.getTypeParameters()));
    fact.append('(')
        .append(member.isVarArgs() ? parameters.replaceAll("\\[]$", "...") : parameters)
        .append(')');
    if (member instanceof Method) {
      fact.append(": ").append(text(member.getAnnotatedReturnType()));
    }
    if (member.getExceptionTypes().length > 0) {
      fact.append(" throws ").append(texts(member.getAnnotatedExceptionTypes(), ", "));
    }
    facts.add(fact.toString());
  }

  private static String modifiers(int all, int alsoShown) {
    return Stream.of(Modifier.ABSTRACT, Modifier.PROTECTED, Modifier.STATIC, Modifier.FINAL)
        .filter(one -> (one & all & (Modifier.PROTECTED | Modifier.STATIC | alsoShown)) != 0)
        .map(one -> Modifier.toString(one) + " ")
        .collect(joining());
  }

  private String variables(TypeVariable<?>[] variables) {
    StringJoiner list = new StringJoiner(", ", "<", ">").setEmptyValue("");
    for (TypeVariable<?> variable : variables) {
      list.add(variable.getName() + upperBounds(variable.getAnnotatedBounds()));
    }
    return list.toString();
  }

  private String upperBounds(AnnotatedType[] bounds) {
    String text = texts(bounds, " & ");
    return text.isEmpty() || text.equals("Object") ? "" : " extends " + text;
  }

  private String texts(AnnotatedType[] types, String separator) {
    return Stream.of(types).map(this::text).collect(joining(separator));
  }

  private String text(AnnotatedType use) {
    String nullness = use.isAnnotationPresent(Nullable.class) ? "@Nullable " : "";
    if (use instanceof AnnotatedArrayType array) {
      return nullness + text(array.getAnnotatedGenericComponentType()) + "[]";
    }
    if (use instanceof AnnotatedWildcardType wildcard) {
      AnnotatedType[] lower = wildcard.getAnnotatedLowerBounds();
      return "?"
          + (lower.length > 0
              ? " super " + texts(lower, " & ")
              : upperBounds(wildcard.getAnnotatedUpperBounds()));
    }
    if (use instanceof AnnotatedParameterizedType generic) {
      Class<?> raw = (Class<?>) ((ParameterizedType) generic.getType()).getRawType();
      return nullness
          + name(raw)
          + "<"
          + texts(generic.getAnnotatedActualTypeArguments(), ", ")
          + ">";
    }
    return nullness
        + (use.getType() instanceof Class<?> plain ? name(plain) : use.getType().getTypeName());
  }

  private String name(Class<?> named) {
    mentioned.add(named);
    boolean familiar =
        Set.of("java.lang", "java.util", type.getPackageName()).contains(named.getPackageName());
    return familiar
        ? named.getCanonicalName().replace(named.getPackageName() + ".", "")
        : named.getCanonicalName();
  }
}
