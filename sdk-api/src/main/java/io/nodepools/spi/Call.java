package io.nodepools.spi;

import java.time.Duration;
import java.util.Collection;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The call in progress, as drivers and ports see it. Only the engine implements it. */
public interface Call {
  /** The time left until the nearest deadline; never negative. */
  Duration remaining();

  /** Whether the caller will not wait, so that a step which only waits has nothing to do. */
  boolean isDetached();

  /** Records that a write took effect, so that a failure can say so. */
  void wrote();

  /** Records that a write was sent and that its outcome is not known. */
  void mayHaveWritten();

  /** Waits this long, failing if the deadline or an interrupt comes first. */
  void pause(Duration duration);

  /**
   * Polls until {@code pending} returns nothing, within the caller's limit for one wait. What it
   * returns meanwhile, such as "2 of 3 nodes are ready", goes to the listener and into the error.
   */
  void await(String goal, Supplier<Optional<String>> pending);

  /** Tells the listener how a long step is getting on. Only for the thread that runs the step. */
  void report(String progress);

  /** Adds a warning to the plan or the result. Only for the thread that made the call. */
  void warn(String warning);

  /** Does the work for each item, several at a time. After a failure no more is started. */
  <T> void forEach(Collection<T> items, Consumer<T> work);
}
