package io.nodepools.internal.run;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Text;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;

/**
 * How one call repeats work that fails transiently. The limit is short until the first step, so
 * that a wrong address fails promptly, and long afterwards, so that a server can restart. It counts
 * from the call's last progress, which a write is not: the same one may succeed in every attempt.
 */
final class Retries {
  private static final Duration LIMIT_AT_START = Duration.ofSeconds(10);
  private static final Duration LIMIT_UNDER_WAY = Duration.ofMinutes(5);

  /**
   * For the pauses of one loop within a batch, since an autoscaler can supply progress for ever.
   */
  private static final Duration LIMIT_IN_ALL = Duration.ofHours(1);

  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(100);
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(5);

  /** Attached to a failure whose limit is used up, so that no outer loop starts it again. */
  private static final class GaveUp extends RuntimeException {
    private static final long serialVersionUID = 1L;

    GaveUp(String why) {
      super(why, null, false, false);
    }
  }

  private final RunningCall call;

  Retries(RunningCall call) {
    this.call = call;
  }

  <T> T repeat(Supplier<T> work) {
    long failingSince = 0;
    int milestones = -1;
    int batches = 0;
    Duration paused = Duration.ZERO;
    while (true) {
      try {
        return work.get();
      } catch (NodepoolException e) {
        if (!RunningCall.isTransient(e)
            || Arrays.stream(e.getSuppressed()).anyMatch(GaveUp.class::isInstance)) {
          throw e;
        }
        if (milestones != call.progress().milestones()) {
          milestones = call.progress().milestones();
          failingSince = call.nanos();
        }
        Duration failingFor = Duration.ofNanos(call.nanos() - failingSince);
        if (failingFor.compareTo(limit(e)) >= 0) {
          throw gaveUp(e, "Retried for " + Text.duration(failingFor));
        }
        if (batches != call.progress().finishedBatches()) {
          batches = call.progress().finishedBatches();
          paused = Duration.ZERO;
        }
        if (paused.compareTo(LIMIT_IN_ALL) >= 0) {
          throw gaveUp(e, "Retried for " + Text.duration(paused) + " in all");
        }
        paused =
            paused.plus(
                pauseAfter(e, Collections.min(List.of(failingFor.dividedBy(2), LONGEST_PAUSE))));
      }
    }
  }

  void backOff(NodepoolException failure, Duration failingFor, Duration wait) {
    if (wait.compareTo(limit(failure).minus(failingFor)) > 0) {
      throw gaveUp(
          new NodepoolException(
              failure.code(),
              failure.reason() + " (the server asks to wait " + Text.duration(wait) + ")",
              failure.getCause()),
          "Retried for " + Text.duration(failingFor));
    }
    pauseAfter(failure, wait);
  }

  private Duration limit(NodepoolException failure) {
    if (call.isUnderWay()) {
      return LIMIT_UNDER_WAY;
    }
    return failure.code() == Code.UNREACHABLE ? Duration.ZERO : LIMIT_AT_START;
  }

  /** Returns how long it paused. */
  private Duration pauseAfter(NodepoolException failure, Duration wanted) {
    call.progress().retrying(failure);
    Duration pause = Collections.max(List.of(wanted, SHORTEST_PAUSE));
    try {
      call.pause(pause);
      return pause;
    } catch (NodepoolException e) {
      throw new NodepoolException(
          e.code(), e.reason() + " (last failure: " + failure.reason() + ")", failure);
    }
  }

  private static NodepoolException gaveUp(NodepoolException failure, String why) {
    failure.addSuppressed(new GaveUp(why));
    return failure;
  }
}
