package io.nodepools.aws.eks.internal;

import io.nodepools.spi.Call;
import io.nodepools.spi.Step;
import java.util.function.Consumer;

/** Steps that only wait. */
public final class Waits {
  private Waits() {}

  /** A wait that reports AWS's own cause of a failure, and that a detached call leaves out. */
  public static Step unlessDetached(String description, Consumer<Call> wait) {
    return Step.of(
        description,
        call -> {
          if (!call.isDetached()) {
            wait.accept(call);
          }
        });
  }
}
