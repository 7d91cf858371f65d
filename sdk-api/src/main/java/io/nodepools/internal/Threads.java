package io.nodepools.internal;

import io.nodepools.NodepoolException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ThreadFactory;

/** Named daemon threads, and ways to see them ended. */
public final class Threads {
  private Threads() {}

  public static Thread start(String name, Runnable work) {
    Thread thread = daemon(name, work);
    thread.start();
    return thread;
  }

  /** Waits for the thread to end. An interrupt is kept for the caller to act on afterwards. */
  public static void join(Thread thread) {
    join(thread, () -> {});
  }

  /** Waits as {@link #join(Thread)} does, and lets the thread know of an interrupt. */
  public static void join(Thread thread, Runnable onInterrupt) {
    boolean interrupted = false;
    while (thread.isAlive()) {
      try {
        thread.join();
      } catch (InterruptedException e) {
        interrupted = true;
        onInterrupt.run();
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  /** Restores the interrupt flag and returns the error to throw. */
  public static NodepoolException interrupted() {
    Thread.currentThread().interrupt();
    return new NodepoolException(NodepoolException.Code.INTERRUPTED, "The call was interrupted");
  }

  private static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(work, "nodepools-" + name);
    thread.setDaemon(true);
    return thread;
  }

  /** A thread factory that can wait until every thread it made has ended. */
  public static final class Group implements ThreadFactory {
    private final String name;
    private final Queue<Thread> made = new ConcurrentLinkedQueue<>();

    public Group(String name) {
      this.name = name;
    }

    @Override
    public Thread newThread(Runnable work) {
      Thread thread = daemon(name, work);
      made.add(thread);
      return thread;
    }

    public void join() {
      join(() -> {});
    }

    /** Waits as {@link Threads#join} does, and lets the threads know of an interrupt. */
    public void join(Runnable onInterrupt) {
      made.forEach(thread -> Threads.join(thread, onInterrupt));
    }
  }
}
