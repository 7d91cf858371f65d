package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Change;
import io.nodepools.NodepoolOptions;
import io.nodepools.ProgressEvent;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;

/** The fake's clock under several threads. */
class ThreadsOnTheFakeTest extends OnTheFake {
  @RepeatedTest(10)
  void poolsAreCreatedAndUpgradedSideBySide() throws Exception {
    cluster.setJoinDelay(Duration.ofMinutes(3));
    List<Callable<Duration>> calls =
        IntStream.range(0, 10)
            .mapToObj(index -> "pool" + index)
            .<Callable<Duration>>map(
                name ->
                    () -> {
                      List<ProgressEvent> heard = new ArrayList<>();
                      pools.create(NodepoolOptions.builder(name, OLD).size(Size.of(2)).build());
                      pools.apply(
                          Change.upgrade(name, TO_NEW),
                          RunOptions.builder().listener(heard::add).build());
                      return heard.get(heard.size() - 1).elapsed();
                    })
            .toList();

    ExecutorService threads = Executors.newFixedThreadPool(6);
    try {
      for (Future<Duration> upgrade : threads.invokeAll(calls)) {
        // In virtual time: two joins, and nothing that another thread's waiting has added.
        assertThat(upgrade.get()).isBetween(Duration.ofMinutes(6), Duration.ofSeconds(375));
      }
    } finally {
      threads.shutdownNow();
    }
    assertThatCluster().hasNoLeftovers();
  }

  @Test
  void aCallerThatATestHoldsUpDoesNotHoldUpTheClock() throws Exception {
    givenPool(1);
    CountDownLatch inside = new CountDownLatch(1);
    Semaphore go = new Semaphore(0);
    RunOptions held =
        RunOptions.builder()
            .listener(
                event -> {
                  if (inside.getCount() > 0) {
                    inside.countDown();
                    go.acquireUninterruptibly();
                  }
                })
            .build();
    CompletableFuture<Result> scale =
        CompletableFuture.supplyAsync(() -> pools.apply(Change.scale("web", 2), held));
    inside.await();

    pools.create(NodepoolOptions.builder("other", OLD).size(Size.of(1)).build());
    go.release();

    assertThat(scale.get().changed()).isTrue();
  }
}
