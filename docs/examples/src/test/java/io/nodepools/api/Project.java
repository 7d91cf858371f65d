package io.nodepools.api;

import static java.util.Comparator.comparing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** The checkout, and the API of its published modules. */
public final class Project {
  /** Tests run in their module's directory. */
  public static final Path ROOT = Path.of("../..").toAbsolutePath().normalize();

  static final List<String> MODULES =
      List.of("sdk-api", "sdk-virtual", "sdk-aws", "sdk-custom", "sdk-testkit");

  private Project() {}

  /** Every type that users can name, nested ones included. */
  public static List<Class<?>> apiTypes() {
    return MODULES.stream().flatMap(module -> apiTypes(module).stream()).toList();
  }

  static List<Class<?>> apiTypes(String module) {
    return apiSources(module).stream()
        .map(file -> typeIn(module, file))
        .flatMap(Project::withNestedTypes)
        .sorted(comparing(Class::getName))
        .toList();
  }

  /** The module's source files outside packages named internal. */
  static List<Path> apiSources(String module) {
    Path sources = sourcesOf(module);
    return filesUnder(sources, ".java").stream()
        .filter(file -> !file.toString().endsWith("-info.java"))
        .filter(file -> !nameOf(sources.relativize(file)).contains(".internal."))
        .toList();
  }

  /** The text of every module's {@link #apiSources}, by file name. */
  static Map<String, String> apiSourceTexts() throws IOException {
    Map<String, String> texts = new TreeMap<>();
    for (String module : MODULES) {
      for (Path file : apiSources(module)) {
        texts.put(nameOf(sourcesOf(module).relativize(file)), Files.readString(file));
      }
    }
    return texts;
  }

  /** The names of all the module's top-level types, internal ones included. */
  static List<String> typeNames(String module) {
    Path sources = sourcesOf(module);
    return filesUnder(sources, ".java").stream()
        .filter(file -> !file.toString().endsWith("-info.java"))
        .map(file -> nameOf(sources.relativize(file)))
        .toList();
  }

  static List<Path> filesUnder(Path directory, String extension) {
    try (Stream<Path> files = Files.walk(directory)) {
      return files.filter(file -> file.toString().endsWith(extension)).sorted().toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Stream<Class<?>> withNestedTypes(Class<?> type) {
    if (!isVisible(type.getModifiers())) {
      return Stream.empty();
    }
    return Stream.concat(
        Stream.of(type), Stream.of(type.getDeclaredClasses()).flatMap(Project::withNestedTypes));
  }

  static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }

  static Path sourcesOf(String module) {
    return ROOT.resolve(module).resolve("src/main/java");
  }

  private static String nameOf(Path source) {
    return source.toString().replace(File.separatorChar, '.').replaceAll("\\.java$", "");
  }

  private static Class<?> typeIn(String module, Path file) {
    try {
      return Class.forName(
          nameOf(sourcesOf(module).relativize(file)), false, Project.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IllegalStateException(file + " is not on the class path", e);
    }
  }
}
