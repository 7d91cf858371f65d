package io.nodepools;

import io.nodepools.internal.Checks;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** How many nodes a pool should have, and the bounds within which that may move. */
public final class Size {
  private final int min;
  private final int desired;
  private final int max;

  private Size(int min, int desired, int max) {
    Checks.notNegative("size.desired", desired);
    Checks.notNegative("size.min", min);
    Checks.that(min <= desired, "size.min", min, "must not be above size.desired " + desired);
    Checks.that(desired <= max, "size.max", max, "must not be below size.desired " + desired);
    this.min = min;
    this.desired = desired;
    this.max = max;
  }

  /** Returns a pinned size: scaling moves its minimum, desired count and maximum together. */
  public static Size of(int desired) {
    return new Size(desired, desired, desired);
  }

  /**
   * Returns a size that can be scaled between {@code min} and {@code max}. Equal bounds are no
   * range: they give a pinned size.
   */
  public static Size of(int min, int desired, int max) {
    return new Size(min, desired, max);
  }

  /** The fewest nodes that the pool may be scaled to. */
  public int min() {
    return min;
  }

  /** How many nodes the pool should have. */
  public int desired() {
    return desired;
  }

  /** The most nodes that the pool may be scaled to. */
  public int max() {
    return max;
  }

  /** Whether the minimum equals the maximum. */
  public boolean isPinned() {
    return min == max;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Size size
        && min == size.min
        && desired == size.desired
        && max == size.max;
  }

  @Override
  public int hashCode() {
    return Objects.hash(min, desired, max);
  }

  @Override
  public String toString() {
    return isPinned() ? Integer.toString(desired) : desired + " (" + min + " to " + max + ")";
  }
}
