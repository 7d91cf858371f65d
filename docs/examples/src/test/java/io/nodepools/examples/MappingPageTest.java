package io.nodepools.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.api.Project;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Holds the Java columns of docs/mapping.md to the public API. */
class MappingPageTest {

  private static final Pattern NAME = Pattern.compile("`([A-Z]\\w*(?:\\.\\w+)*)`");
  private static final List<Class<?>> TYPES = Project.apiTypes();

  @Test
  void everyCounterpartIsPublicApi() throws IOException {
    List<String> cells = javaCells(Files.readAllLines(Project.ROOT.resolve("docs/mapping.md")));

    assertThat(cells).hasSizeGreaterThan(150);
    assertThat(cells.stream().flatMap(cell -> faults(cell).stream())).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "`Nodepool`",
        "`Nodepools.grow`",
        "`Size.MIN`",
        "`DrainOptions.Builder.force`",
        "`Size.min.max`",
        "`Size.hashCode`",
        "`ImmutableDrainOptions`",
        "`PoolEngine`",
        "`scale`",
        "`Size.of(3)`",
        "None",
        ""
      })
  void aCellThatNamesNoPublicApiIsAFault(String cell) {
    assertThat(faults("`Nodepools.scale`, " + cell)).containsExactly(cell);
  }

  /** The second cell of each row, in the tables that head it "Java". */
  private static List<String> javaCells(List<String> lines) {
    List<String> cells = new ArrayList<>();
    boolean inMapping = false;
    for (String line : lines) {
      String[] row = line.split("\\|", -1);
      if (row.length < 4) {
        inMapping = false;
      } else if (row[2].strip().equals("Java")) {
        inMapping = true;
      } else if (inMapping && !row[2].equals("---")) {
        cells.add(row[2].strip());
      }
    }
    return cells;
  }

  private static List<String> faults(String cell) {
    return Stream.of(cell.split(", ", -1)).filter(entry -> !isPublicApi(entry)).toList();
  }

  private static boolean isPublicApi(String entry) {
    Matcher name = NAME.matcher(entry);
    if (!name.matches()) {
      return false;
    }
    List<String> path = List.of(name.group(1).split("\\.", -1));
    return TYPES.stream()
        .filter(
            type -> type.getEnclosingClass() == null && type.getSimpleName().equals(path.get(0)))
        .anyMatch(type -> has(type, path.subList(1, path.size())));
  }

  private static boolean has(Class<?> type, List<String> path) {
    if (!Modifier.isPublic(type.getModifiers())) {
      return false;
    }
    if (path.isEmpty()) {
      return true;
    }
    for (Class<?> nested : type.getClasses()) {
      if (nested.getSimpleName().equals(path.get(0))) {
        return has(nested, path.subList(1, path.size()));
      }
    }
    return path.size() == 1 && members(type).contains(path.get(0));
  }

  private static Set<String> members(Class<?> type) {
    Set<String> names = new HashSet<>();
    Stream.of(type.getMethods()).map(Method::getName).forEach(names::add);
    Stream.of(Object.class.getMethods()).map(Method::getName).forEach(names::remove);
    Stream.of(type.getFields()).map(Field::getName).forEach(names::add);
    return names;
  }
}
