package io.nodepools.api;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds the API to the baseline in docs/api. */
class CompatibilityTest {
  private static final String RECORD = "api.record";

  /** Two versions of what {@code public <text>} declares, where T is the type's name. */
  private record Edit(String before, String after) {}

  private static final List<Edit> BREAKING =
      List.of(
          new Edit("class T {}", "class T { private T() {} }"),
          new Edit("class T {}", "final class T {}"),
          new Edit("class T {}", "abstract class T {}"),
          new Edit("class T<A> {}", "class T<A extends Number> {}"),
          new Edit("class T { public static class N {} }", "class T { static class N {} }"),
          new Edit("class T implements Cloneable {}", "class T {}"),
          new Edit("enum T { A, B }", "enum T { A }"),
          new Edit(
              "class T { public static final int N = 1; }",
              "class T { public static final int N = 2; }"),
          new Edit("class T { public void m() {} }", "class T { protected void m() {} }"),
          new Edit("class T { public void m() {} }", "class T { public static void m() {} }"),
          new Edit("class T { public void m() {} }", "class T { public final void m() {} }"),
          new Edit("interface T { void m(); }", "interface T {}"),
          new Edit("interface T { void m(int a); }", "interface T { void m(long a); }"),
          new Edit("interface T { void m(int... a); }", "interface T { void m(int[] a); }"),
          new Edit("interface T { Object m(); }", "interface T { String m(); }"),
          new Edit(
              "interface T { Iterable<String> m(); }", "interface T { Iterable<Object> m(); }"),
          new Edit(
              "interface T { String m(); }",
              "interface T { @org.jspecify.annotations.Nullable String m(); }"),
          new Edit("interface T { void m(); }", "interface T { void m() throws Exception; }"),
          new Edit("interface T { default void m() {} }", "interface T { void m(); }"),
          new Edit("interface T {}", "interface T { void m(); }"),
          new Edit("interface T {}", "interface T extends Runnable {}"),
          new Edit("abstract class T {}", "abstract class T { protected abstract void m(); }"));

  private static final List<Edit> HARMLESS =
      List.of(
          new Edit("enum T { A }", "enum T { A, B }"),
          new Edit("class T { void m() {} }", "class T { public void n() {} }"),
          new Edit("interface T {}", "interface T { default void m() {} }"),
          new Edit("final class T {}", "final class T implements Cloneable {}"),
          new Edit(
              "abstract class T { T() {} }",
              "abstract class T { T() {} public abstract int m(); }"),
          new Edit(
              "class T { public interface Builder {} }",
              "class T { public interface Builder { void m(); } }"));

  static List<String> modules() {
    return Project.MODULES;
  }

  @ParameterizedTest
  @MethodSource("modules")
  void nothingInTheBaselineIsBrokenAndEveryAdditionIsRecorded(String module) throws IOException {
    Path file = Project.ROOT.resolve("docs/api/" + module + ".txt");
    Baseline current = Baseline.of(Project.apiTypes(module));

    assertThat(Baseline.parse(Files.readAllLines(file)).breaksIn(current))
        .as("what breaks programs written against %s", module)
        .isEmpty();

    if (Boolean.getBoolean(RECORD)) {
      Files.writeString(file, current.toText());
    }
    assertThat(file)
        .as("the baseline; to promise additions for good, run with -D%s", RECORD)
        .usingCharset(UTF_8)
        .hasContent(current.toText());
  }

  @Test
  void theCheckTellsBreaksFromAdditions(@TempDir Path before, @TempDir Path after)
      throws Exception {
    List<Edit> edits = Stream.concat(BREAKING.stream(), HARMLESS.stream()).toList();
    List<Baseline> old = compile(edits.stream().map(Edit::before).toList(), before);
    List<Baseline> edited = compile(edits.stream().map(Edit::after).toList(), after);

    for (int i = 0; i < edits.size(); i++) {
      Baseline stored = Baseline.parse(old.get(i).toText().lines().toList());
      assertThat(stored.breaksIn(edited.get(i)).isEmpty())
          .as("%s is harmless", edits.get(i))
          .isEqualTo(HARMLESS.contains(edits.get(i)));
    }
  }

  private static List<Baseline> compile(List<String> types, Path classes) throws Exception {
    Map<String, String> sources = new HashMap<>();
    for (int i = 0; i < types.size(); i++) {
      sources.put("p" + i, "package p" + i + "; public " + types.get(i));
    }
    assertThat(Javac.compile(sources, classes)).isEmpty();
    List<Baseline> baselines = new ArrayList<>();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {classes.toUri().toURL()})) {
      for (int i = 0; i < types.size(); i++) {
        baselines.add(
            Baseline.of(Project.withNestedTypes(loader.loadClass("p" + i + ".T")).toList()));
      }
    }
    return baselines;
  }
}
