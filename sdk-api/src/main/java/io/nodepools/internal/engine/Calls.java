package io.nodepools.internal.engine;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Effect;
import io.nodepools.ProgressEvent;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.spi.Call;
import io.nodepools.spi.ClusterPort;
import io.nodepools.spi.Timekeeper;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** The frame around every public call. */
public final class Calls {
  private Calls() {}

  /** Returns a call without a deadline, for background work such as a watch. */
  public static Call background(Timekeeper time) {
    return Run.aside(time);
  }

  /** Polls as {@link Call#await} does, outside any change. */
  public static void await(
      Timekeeper time, Duration limit, String goal, Supplier<Optional<String>> pending) {
    new Run(time, RunOptions.builder().waitTimeout(limit).build()).await(goal, pending);
  }

  static <T> T read(ClusterPort port, Function<Run, T> reading) {
    Run run = Run.aside(port.time());
    return run.retrying(() -> reading.apply(run));
  }

  /** Runs a change, and adds to any failure what the call left behind. */
  static Result change(ClusterPort port, RunOptions options, String title, Consumer<Run> work) {
    Run run = new Run(port.time(), options);
    try {
      run.confirmMayWrite();
      work.accept(run);
    } catch (NodepoolException e) {
      throw e.withEffect(run.effect(), run.progress().cordonedNodes());
    } catch (RuntimeException e) {
      throw new NodepoolException(
              NodepoolException.Code.BACKEND_FAILURE, "Failed to " + title + ": " + e, e)
          .withEffect(run.effect(), run.progress().cordonedNodes());
    }
    run.progress()
        .tell(ProgressEvent.Kind.DONE, (options.detach() ? "Accepted: " : "Done: ") + title);
    return run.progress().result(run.effect() != Effect.NOTHING_CHANGED);
  }
}
