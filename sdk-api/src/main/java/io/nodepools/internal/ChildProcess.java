package io.nodepools.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Runs a program to its end, within a deadline, leaving nothing of it behind. */
public final class ChildProcess {
  private static final int OUTPUT_LIMIT = 8 << 20;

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

  /** Ends a process and its descendants, and waits until it is gone. */
  public static void kill(Process process) {
    List<ProcessHandle> descendants =
        process.isAlive() ? process.descendants().toList() : List.of();
    process.destroyForcibly();
    descendants.forEach(ProcessHandle::destroyForcibly);
    process.onExit().join();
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
