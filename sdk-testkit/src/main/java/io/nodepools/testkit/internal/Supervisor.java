package io.nodepools.testkit.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import io.nodepools.internal.ChildProcess;
import io.nodepools.internal.Threads;
import io.nodepools.internal.files.PrivateFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Runs servers in a scratch directory and sees that neither outlives this JVM. A shutdown hook
 * would not survive SIGKILL, so a small shell waits for the end of a pipe that only this JVM holds
 * open.
 */
public final class Supervisor implements AutoCloseable {
  /** Each line that the watchdog reads is the current list of process ids. */
  private static final String WATCHDOG =
      "trap '' INT TERM HUP; while read -r line; do pids=$line; done; kill -9 $pids; sleep 1; rm"
          + " -rf \"$1\"";

  private static final int LOG_LINES_SHOWN = 15;

  private final Path directory;
  private final Process watchdog;
  private final Map<String, Process> servers = new LinkedHashMap<>();

  public Supervisor(Path directory) throws IOException {
    this.directory = directory;
    this.watchdog =
        new ProcessBuilder("/bin/sh", "-c", WATCHDOG, "nodepools-watchdog", directory.toString())
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.DISCARD)
            .start();
  }

  /** Prepares a program that sees none of the user's settings, proxies or credentials. */
  public static ProcessBuilder isolated(List<String> command, Path home) {
    ProcessBuilder program = new ProcessBuilder(command);
    program.environment().keySet().retainAll(Set.of("PATH", "GOGC"));
    program
        .environment()
        .putAll(Map.of("HOME", home.toString(), "AWS_EC2_METADATA_DISABLED", "true"));
    return program;
  }

  public synchronized void start(Path program, List<String> flags) {
    String name = String.valueOf(program.getFileName());
    if (servers.containsKey(name)) {
      throw new IllegalStateException(name + " is already running");
    }
    List<String> command = Stream.concat(Stream.of(program.toString()), flags.stream()).toList();
    try {
      Process server =
          isolated(command, directory)
              .directory(directory.toFile())
              .redirectErrorStream(true)
              .redirectOutput(ProcessBuilder.Redirect.appendTo(log(name).toFile()))
              .start();
      servers.put(name, server);
      tellWatchdog();
      // The id of a process that has ended may be given to a stranger's.
      Threads.start(
          "server-watch",
          () -> {
            ChildProcess.awaitEnd(server);
            tellWatchdog();
          });
    } catch (IOException e) {
      throw new UncheckedIOException("Could not start " + program, e);
    }
  }

  public synchronized void kill(String name) {
    ChildProcess.kill(requireNonNull(servers.remove(name), name));
  }

  /** Fails with the end of its log if a server has died. */
  public synchronized void checkAlive() {
    servers.forEach(
        (name, server) -> {
          if (!server.isAlive()) {
            throw new IllegalStateException(
                name + " ended with exit code " + server.exitValue() + ":\n" + endOfLog(name));
          }
        });
  }

  @Override
  public synchronized void close() {
    servers.values().forEach(ChildProcess::kill);
    servers.clear();
    ChildProcess.kill(watchdog);
    try {
      PrivateFiles.delete(directory);
    } catch (IOException e) {
      throw new UncheckedIOException("Could not delete " + directory, e);
    }
  }

  private synchronized void tellWatchdog() {
    String pids =
        servers.values().stream()
            .filter(Process::isAlive)
            .map(server -> Long.toString(server.pid()))
            .collect(joining(" "));
    try {
      watchdog.getOutputStream().write((pids + "\n").getBytes(UTF_8));
      watchdog.getOutputStream().flush();
    } catch (IOException e) {
      if (!pids.isEmpty()) {
        throw new UncheckedIOException("The watchdog has ended", e);
      }
    }
  }

  private Path log(String name) {
    return directory.resolve(name + ".log");
  }

  private String endOfLog(String name) {
    try {
      List<String> lines = Files.readAllLines(log(name));
      return String.join(
          "\n", lines.subList(Math.max(0, lines.size() - LOG_LINES_SHOWN), lines.size()));
    } catch (IOException e) {
      return "(its log cannot be read: " + e + ")";
    }
  }
}
