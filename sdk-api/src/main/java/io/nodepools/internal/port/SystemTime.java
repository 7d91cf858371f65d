package io.nodepools.internal.port;

import io.nodepools.internal.Subscription;
import io.nodepools.internal.Threads;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Real time and real threads. */
public final class SystemTime implements Timekeeper {
  private static final long BURST_MILLIS = 10;

  @Override
  public Instant now() {
    return Instant.now();
  }

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public void await(Semaphore wakeUp, Duration limit) throws InterruptedException {
    if (wakeUp.tryAcquire(limit.toNanos(), TimeUnit.NANOSECONDS)) {
      // News comes in bursts, and a drain would otherwise go over its nodes for each piece.
      Thread.sleep(BURST_MILLIS);
      wakeUp.drainPermits();
    }
  }

  @Override
  public Subscription every(String name, Duration period, Runnable task) {
    return Threads.every(name, period, task);
  }

  @Override
  public boolean allowsThreads() {
    return true;
  }
}
