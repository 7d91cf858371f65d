package io.nodepools.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.Reader;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;

/** Runs a program to its end, within a deadline, leaving nothing of it behind. */
public final class ChildProcess {
  private static final int OUTPUT_LIMIT = 8 << 20;
  private static final int LINE_LIMIT = 1 << 20;
  private static final Duration QUIET = Duration.ofSeconds(1);

  private ChildProcess() {}

  /** What a finished program returned and printed; each stream is cut at 8 MiB. */
  public record Output(int exitCode, String out, String err) {
    @Override
    public String toString() {
      // Standard output may hold credentials.
      return "exit code " + exitCode + ": " + err.strip();
    }
  }

  /** Runs the program with no standard input. */
  public static Output run(ProcessBuilder program, Duration limit)
      throws IOException, TimeoutException {
    Process process = program.start();
    try {
      process.getOutputStream().close();
      long deadline = System.nanoTime() + limit.toNanos();
      Future<String> out = collect(process.getInputStream());
      Future<String> err = collect(process.getErrorStream());
      if (!process.waitFor(limit.toNanos(), TimeUnit.NANOSECONDS)) {
        throw new TimeoutException();
      }
      return new Output(
          process.exitValue(),
          out.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS),
          err.get(deadline - System.nanoTime(), TimeUnit.NANOSECONDS));
    } catch (InterruptedException e) {
      throw Threads.interrupted();
    } catch (ExecutionException e) {
      throw new IOException(e.getCause());
    } finally {
      kill(process);
    }
  }

  /**
   * Runs the program with no standard input, and hands each line that it prints, on either stream,
   * to the calling thread. Returns its exit code. Longer lines come in pieces of 1 MiB.
   */
  public static int stream(ProcessBuilder program, Duration limit, Consumer<String> lines)
      throws IOException, TimeoutException {
    Process process = program.redirectErrorStream(true).start();
    BlockingQueue<Optional<String>> printed = new ArrayBlockingQueue<>(1024);
    Thread reader = Threads.start("child-output", () -> pump(process.getInputStream(), printed));
    try {
      process.getOutputStream().close();
      long began = System.nanoTime();
      long allowed = TimeUnit.NANOSECONDS.convert(limit);
      while (true) {
        long left = allowed - (System.nanoTime() - began);
        if (left <= 0) {
          throw new TimeoutException();
        }
        boolean ended = !process.isAlive();
        Optional<String> line = printed.poll(Math.min(left, QUIET.toNanos()), TimeUnit.NANOSECONDS);
        if (line != null && line.isPresent()) {
          lines.accept(line.get());
        } else if (line != null || ended) {
          // Silence after the end counts too: a daemon that it started may hold the pipe open.
          if (!process.waitFor(left, TimeUnit.NANOSECONDS)) {
            throw new TimeoutException();
          }
          return process.exitValue();
        }
      }
    } catch (InterruptedException e) {
      throw Threads.interrupted();
    } finally {
      kill(process);
      reader.interrupt();
    }
  }

  /** Ends a process and its descendants, and waits until it is gone. */
  public static void kill(Process process) {
    List<ProcessHandle> descendants =
        process.isAlive() ? process.descendants().toList() : List.of();
    process.destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
    awaitEnd(process);
  }

  /**
   * Waits through an interrupt, which is kept. {@code onExit()} would need a free thread of the
   * common pool, and the application may have none.
   */
  public static void awaitEnd(Process process) {
    boolean interrupted = false;
    while (process.isAlive()) {
      try {
        process.waitFor();
      } catch (InterruptedException e) {
        interrupted = true;
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Queues each line, and then an empty value for the end. */
  private static void pump(InputStream stream, BlockingQueue<Optional<String>> lines) {
    try {
      StringBuilder line = new StringBuilder();
      try (Reader reader = new BufferedReader(new InputStreamReader(stream, UTF_8))) {
        for (int next = reader.read(); next >= 0; next = reader.read()) {
          if (next != '\n' && next != '\r') {
            line.append((char) next);
          }
          if (next == '\n' || line.length() >= LINE_LIMIT) {
            lines.put(Optional.of(line.toString()));
            line.setLength(0);
          }
        }
      } catch (IOException closedByKill) {
        line.setLength(0);
      }
      if (!line.isEmpty()) {
        lines.put(Optional.of(line.toString()));
      }
      lines.put(Optional.empty());
    } catch (InterruptedException nobodyListens) {
      Thread.currentThread().interrupt();
    }
  }

  private static Future<String> collect(InputStream stream) {
    FutureTask<String> text =
        new FutureTask<>(
            () -> {
              try (stream) {
                byte[] kept = stream.readNBytes(OUTPUT_LIMIT);
                stream.transferTo(OutputStream.nullOutputStream());
                return new String(kept, UTF_8);
              }
            });
    Threads.start("child-output", text);
    return text;
  }
}
