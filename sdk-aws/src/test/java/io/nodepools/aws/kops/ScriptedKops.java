package io.nodepools.aws.kops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import io.nodepools.internal.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.ToIntFunction;
import org.slf4j.LoggerFactory;

/**
 * An executable in the place of kops. It hands its arguments to this JVM, and prints and returns
 * what it is told.
 */
final class ScriptedKops implements AutoCloseable {
  private static final String SCRIPT =
      """
      #!/usr/bin/env bash
      exec 3<>/dev/tcp/127.0.0.1/%d
      printf '%%s\\n' $$ "$@" '' >&3
      for name in KUBECONFIG KOPS_FEATURE_FLAGS S3_ENDPOINT AWS_REGION AWS_ENDPOINT_URL AWS_SECRET_ACCESS_KEY; do
        printf '%%s=%%s\\n' $name "${!name}" >&3
      done
      echo >&3
      while read -r kind text <&3; do
        case $kind in
          out) printf '%%s\\n' "$text" ;;
          err) printf '%%s\\n' "$text" >&2 ;;
          exit) exit "$text" ;;
        esac
      done
      exit 99
      """;

  /** One run of the executable. */
  record Invocation(
      long pid, List<String> arguments, Map<String, String> environment, PrintWriter reply) {
    boolean is(String verb) {
      return arguments.get(0).equals(verb);
    }

    Optional<String> flag(String name) {
      return arguments.stream()
          .filter(word -> word.startsWith(name + "="))
          .map(word -> word.substring(name.length() + 1))
          .findFirst();
    }

    /** Prints a line, and returns the exit code of a success. */
    int print(String line) {
      reply.println("out " + line);
      return 0;
    }

    int fail(String line) {
      reply.println("err " + line);
      return 1;
    }
  }

  private final ServerSocket server;
  private final Path file;
  private final List<Invocation> invocations = new CopyOnWriteArrayList<>();
  private volatile String version = "1.34.1";
  private volatile ToIntFunction<Invocation> behaviour = run -> 0;

  ScriptedKops(Path directory) {
    try {
      server = new ServerSocket(0, 16, InetAddress.getLoopbackAddress());
      file = Files.writeString(directory.resolve("kops"), SCRIPT.formatted(server.getLocalPort()));
      Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwx------"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    Threads.start("scripted-kops", this::serve);
  }

  KopsBinary binary() {
    return KopsBinary.at(file);
  }

  void setVersion(String release) {
    version = release;
  }

  /** Sets what every command but {@code version} does. The result is its exit code. */
  void behave(ToIntFunction<Invocation> next) {
    behaviour = next;
  }

  /** The runs so far, other than those of {@code version}. */
  List<Invocation> invocations() {
    return invocations;
  }

  /** Their command lines, without the name and the store that all of them carry. */
  List<String> commands() {
    return invocations.stream()
        .map(
            run ->
                run.arguments().stream()
                    .filter(word -> !word.matches("--(name|state)=.*"))
                    .collect(joining(" ")))
        .toList();
  }

  @Override
  public void close() {
    try {
      server.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void serve() {
    while (!server.isClosed()) {
      try (Socket socket = server.accept()) {
        answer(
            new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)),
            new PrintWriter(socket.getOutputStream(), true, UTF_8));
      } catch (IOException e) {
        LoggerFactory.getLogger(ScriptedKops.class)
            .debug("The executable or its server has gone", e);
      }
    }
  }

  private void answer(BufferedReader in, PrintWriter out) throws IOException {
    long pid = Long.parseLong(in.readLine());
    List<String> arguments = paragraph(in);
    Map<String, String> environment =
        paragraph(in).stream()
            .map(line -> line.split("=", 2))
            .collect(toMap(pair -> pair[0], pair -> pair[1]));
    Invocation run = new Invocation(pid, arguments, environment, out);
    if (run.is("version")) {
      out.println("exit " + run.print(version));
      return;
    }
    invocations.add(run);
    try {
      out.println("exit " + behaviour.applyAsInt(run));
    } catch (RuntimeException e) {
      out.println("exit " + run.fail(e.toString()));
    }
  }

  private static List<String> paragraph(BufferedReader in) {
    return in.lines().takeWhile(line -> !line.isEmpty()).toList();
  }
}
