package io.nodepools.internal.run;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolException.Effect;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.internal.Subscription;
import io.nodepools.internal.port.Timekeeper;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;

/** The frame around every public call, which lets nothing but a {@link NodepoolException} out. */
public final class CallFrame {
  private CallFrame() {}

  /** Stands in a call's options for the call that it is a part of. */
  private record PartOf(RunningCall whole) implements ProgressListener {
    @Override
    public void onEvent(ProgressEvent event) {
      // The whole call's own listener hears everything.
    }
  }

  static RunOptions partOf(RunningCall whole) {
    return RunOptions.builder().listener(new PartOf(whole)).build();
  }

  /** Reads outside any change, retrying transient failures. */
  public static <T> T read(Timekeeper time, Function<? super RunningCall, T> reading) {
    Subscription inCall = time.enterCall();
    RunningCall call = new RunningCall(time, RunOptions.defaults());
    try (inCall) {
      return call.retrying(() -> reading.apply(call));
    } catch (RuntimeException e) {
      throw asFailure("read", e);
    }
  }

  /** Runs a change, and adds to any failure what the call left behind. */
  public static Result change(
      Timekeeper time, String title, RunOptions options, Consumer<? super RunningCall> work) {
    return change(time, title, Optional.empty(), options, work);
  }

  /** Does the same for what may be a change to one pool. */
  public static Result change(
      Timekeeper time,
      String title,
      Optional<String> pool,
      RunOptions options,
      Consumer<? super RunningCall> work) {
    if (options.listener().orElse(null) instanceof PartOf part) {
      work.accept(part.whole());
      return resultOf(part.whole());
    }
    Subscription inCall = time.enterCall();
    try (inCall) {
      return run(new RunningCall(time, options), title, pool, options.detach(), work);
    }
  }

  private static Result run(
      RunningCall call,
      String title,
      Optional<String> pool,
      boolean detach,
      Consumer<? super RunningCall> work) {
    call.progress().describe(title, pool);
    try {
      call.confirmMayWrite();
      work.accept(call);
    } catch (RuntimeException e) {
      NodepoolException failure = asFailure(title, e);
      if (failure.code() == Code.STOPPED) {
        // So that a progress bar ends at what was done.
        call.progress().tell(ProgressEvent.Kind.WARNING, failure.reason());
      }
      throw call.progress().withLeftovers(failure, call.effect());
    }
    call.progress().tell(ProgressEvent.Kind.DONE, (detach ? "Accepted: " : "Done: ") + title);
    return resultOf(call);
  }

  private static Result resultOf(RunningCall call) {
    return call.progress().result(call.effect() != Effect.NOTHING_CHANGED);
  }

  private static NodepoolException asFailure(String title, RuntimeException thrown) {
    if (thrown instanceof NodepoolException failure) {
      return failure;
    }
    return thrown instanceof ReplanException
        ? new NodepoolException(Code.CONFLICT, "Cannot " + title + ": " + thrown.getMessage())
        : new NodepoolException(Code.BACKEND_FAILURE, "Failed to " + title + ": " + thrown, thrown);
  }
}
