package io.nodepools.internal.port;

import io.nodepools.internal.Subscription;
import io.nodepools.internal.Threads;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Real time and real threads. */
public final class SystemTime implements Timekeeper {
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
