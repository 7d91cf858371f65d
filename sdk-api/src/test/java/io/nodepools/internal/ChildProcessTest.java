package io.nodepools.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import io.nodepools.NodepoolException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class ChildProcessTest {
  private static final Duration LONG = Duration.ofMinutes(1);

  @Test
  void streamsBothOutputsByLineAndReturnsTheExitCode() throws Exception {
    List<String> lines = new ArrayList<>();

    int code =
        ChildProcess.stream(
            shell("printf 'a\\r\\n'; echo b >&2; printf c; exit 3"), LONG, lines::add);

    assertThat(lines).containsExactly("a", "b", "c");
    assertThat(code).isEqualTo(3);
  }

  @Test
  void endsTheWholeTreeOnAnInterrupt() throws Exception {
    List<ProcessHandle> children = new ArrayList<>();
    Consumer<String> interrupt =
        pid -> {
          children.add(ProcessHandle.of(Long.parseLong(pid)).orElseThrow());
          Thread.currentThread().interrupt();
        };

    assertThatThrownBy(
            () -> ChildProcess.stream(shell("sleep 600 & echo $!; wait"), LONG, interrupt))
        .isInstanceOf(NodepoolException.class);

    assertThat(Thread.interrupted()).isTrue();
    assertThat(children.get(0).onExit().get(1, TimeUnit.MINUTES).isAlive()).isFalse();
  }

  @Test
  void keepsItsLimit() {
    assertThatThrownBy(
            () -> ChildProcess.stream(shell("exec sleep 600"), Duration.ofMillis(50), line -> {}))
        .isInstanceOf(TimeoutException.class);
  }

  @Test
  void needsNoThreadOfTheCommonPool() throws Exception {
    int threads = ForkJoinPool.getCommonPoolParallelism();
    Semaphore busy = new Semaphore(0);
    Semaphore released = new Semaphore(0);
    for (int thread = 0; thread < threads; thread++) {
      ForkJoinPool.commonPool()
          .execute(
              () -> {
                busy.release();
                released.acquireUninterruptibly();
              });
    }
    try {
      busy.acquire(threads);
      assertThat(
              assertTimeoutPreemptively(LONG, () -> ChildProcess.run(shell("exit 3"), LONG))
                  .exitCode())
          .isEqualTo(3);
    } finally {
      released.release(threads);
    }
  }

  private static ProcessBuilder shell(String script) {
    return new ProcessBuilder("/bin/sh", "-c", script);
  }
}
