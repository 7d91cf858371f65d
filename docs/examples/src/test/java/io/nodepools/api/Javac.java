package io.nodepools.api;

import com.sun.source.util.JavacTask;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

/** The JDK's compiler over sources in memory, with the tests' own class path. */
final class Javac {
  private Javac() {}

  /** Returns the errors and warnings, each with the name and line of its source. */
  static List<String> compile(Map<String, String> sources, Path classes) {
    DiagnosticCollector<JavaFileObject> findings = new DiagnosticCollector<>();
    task(
            sources,
            findings,
            List.of(
                "-d", classes.toString(), "-proc:none", "-Xlint:deprecation,unchecked,rawtypes"))
        .call();
    return findings.getDiagnostics().stream().map(Javac::describe).toList();
  }

  static JavacTask task(
      Map<String, String> sources,
      DiagnosticCollector<JavaFileObject> findings,
      List<String> options) {
    List<Source> files =
        sources.entrySet().stream()
            .map(source -> new Source(source.getKey(), source.getValue()))
            .toList();
    return (JavacTask)
        ToolProvider.getSystemJavaCompiler().getTask(null, null, findings, options, null, files);
  }

  private static String describe(Diagnostic<? extends JavaFileObject> finding) {
    String place =
        finding.getSource() == null
            ? ""
            : finding.getSource().getName() + ":" + finding.getLineNumber() + ": ";
    return place + finding.getMessage(Locale.ROOT);
  }

  private static final class Source extends SimpleJavaFileObject {
    private final String name;
    private final String text;

    Source(String name, String text) {
      super(
          URI.create("memory:///" + Integer.toHexString(name.hashCode()) + ".java"),
          JavaFileObject.Kind.SOURCE);
      this.name = name;
      this.text = text;
    }

    @Override
    public String getName() {
      return name;
    }

    @Override
    public boolean isNameCompatible(String simpleName, JavaFileObject.Kind kind) {
      return !simpleName.endsWith("-info");
    }

    @Override
    public CharSequence getCharContent(boolean ignoreEncodingErrors) {
      return text;
    }
  }
}
