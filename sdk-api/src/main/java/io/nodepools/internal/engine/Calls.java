package io.nodepools.internal.engine;

import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Effect;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.Timekeeper;
import io.nodepools.spi.Call;
import io.nodepools.spi.Step;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** The frame around every public call. */
public final class Calls {
  private Calls() {}

  /** Stands in a call's options for the call that it is a part of. */
  private record PartOf(Run whole) implements ProgressListener {
    @Override
    public void onEvent(ProgressEvent event) {
      // The whole call's own listener hears everything.
    }
  }

  /** Returns a call without a deadline, for background work such as a watch. */
  public static Call background(Timekeeper time) {
    return Run.aside(time);
  }

  /** Polls as {@link Call#await} does, outside any change. */
  public static void await(
      Timekeeper time, Duration limit, String goal, Supplier<Optional<String>> pending) {
    new Run(time, RunOptions.builder().waitTimeout(limit).build()).await(goal, pending);
  }

  /** Reads outside any change, retrying what may pass. */
  public static <T> T read(Timekeeper time, Function<Call, T> reading) {
    Run run = Run.aside(time);
    return run.retrying(() -> reading.apply(run));
  }

  static <T> T read(ClusterPort port, Function<Run, T> reading) {
    Run run = Run.aside(port.time());
    return run.retrying(() -> reading.apply(run));
  }

  /** Runs a change that is no single pool's, such as one to a whole cluster. */
  public static Result change(
      Timekeeper time, RunOptions options, String title, Consumer<Call> work) {
    return frame(time, options, title, work::accept);
  }

  static Result change(ClusterPort port, RunOptions options, String title, Consumer<Run> work) {
    return frame(port.time(), options, title, work);
  }

  /** Announces and runs each step, unless the call has lost its lock or run out of time. */
  public static void perform(Call call, List<Step> steps) {
    ((Run) call).perform(steps);
  }

  /** Fails if the call is out of time, is interrupted or has lost its lock. */
  public static void confirmMayWrite(Call call) {
    ((Run) call).confirmMayWrite();
  }

  /** Repeats work that fails in a way that may pass. */
  public static <T> T retrying(Call call, Supplier<T> work) {
    return ((Run) call).retrying(work);
  }

  /** Runs the work under a Lease that keeps other callers off a whole cluster. */
  public static void locked(
      Call call,
      ClusterPort port,
      LockOptions lock,
      String backend,
      String cluster,
      String purpose,
      Runnable work) {
    new PoolLock(port, lock, backend, "Cluster", cluster, purpose).hold((Run) call, work);
  }

  /** Runs a backend's own steps under the Lease that the engine takes for that pool. */
  public static void lockedPool(
      Call call,
      ClusterPort port,
      LockOptions lock,
      String backend,
      String pool,
      String purpose,
      Runnable work) {
    if (lock.enabled() && port.hasAccess()) {
      new PoolLock(port, lock, backend, "Pool", pool, purpose).hold((Run) call, work);
    } else {
      work.run();
    }
  }

  /** How long the caller will wait for a rival's lock. */
  public static Duration lockWait(Call call) {
    return ((Run) call).options().lockWait();
  }

  /**
   * Makes a public call, such as a drain, a part of this one. Given these options, it shares the
   * deadline, the listener, the effect and the result, which it returns as it stands so far.
   */
  public static Result nested(Call call, Function<RunOptions, Result> part) {
    return part.apply(RunOptions.builder().listener(new PartOf((Run) call)).build());
  }

  /** Adds to the result the nodes that a step of the backend's own has removed. */
  public static void removed(Call call, List<String> nodes) {
    ((Run) call)
        .progress()
        .removed(nodes.stream().map(name -> PoolNode.builder().name(name).build()).toList());
  }

  /** What the call has warned of so far. */
  public static List<String> warnings(Call call) {
    return ((Run) call).progress().warnings();
  }

  /** Runs a change, and adds to any failure what the call left behind. */
  private static Result frame(
      Timekeeper time, RunOptions options, String title, Consumer<Run> work) {
    if (options.listener().orElse(null) instanceof PartOf part) {
      work.accept(part.whole());
      return part.whole().progress().result(part.whole().effect() != Effect.NOTHING_CHANGED);
    }
    Run run = new Run(time, options);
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
