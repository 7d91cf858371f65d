package io.nodepools;

import java.io.PrintStream;

/** Hears of a call's progress, on the calling thread. An exception from it is logged, no more. */
@FunctionalInterface
public interface ProgressListener {
  /** Takes one event. The call waits meanwhile. */
  void onEvent(ProgressEvent event);

  /** Returns a listener that prints one line for each event. */
  static ProgressListener printingTo(PrintStream out) {
    return out::println;
  }
}
