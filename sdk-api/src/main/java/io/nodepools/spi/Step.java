package io.nodepools.spi;

import java.util.function.Consumer;

/** One line of a plan, and the work behind it. */
public final class Step {
  private final String description;
  private final Consumer<Call> work;

  private Step(String description, Consumer<Call> work) {
    this.description = description;
    this.work = work;
  }

  /**
   * Returns a step. Its description is an order, such as "Create 3 nodes", with no secret in it.
   */
  public static Step of(String description, Consumer<Call> work) {
    return new Step(description, work);
  }

  /** What the step does. */
  public String description() {
    return description;
  }

  /** Does the work. */
  public void run(Call call) {
    work.accept(call);
  }
}
