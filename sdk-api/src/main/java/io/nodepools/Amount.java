package io.nodepools;

import io.nodepools.internal.Checks;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A number of nodes or pods, given outright or as a percentage of a total. */
public final class Amount {
  private final int value;
  private final boolean percentage;

  private Amount(int value, boolean percentage) {
    this.value = value;
    this.percentage = percentage;
  }

  /** Returns a fixed number. */
  public static Amount of(int count) {
    Checks.notNegative("count", count);
    return new Amount(count, false);
  }

  /** Returns a percentage from 0 to 100. */
  public static Amount percent(int percent) {
    Checks.that(percent >= 0 && percent <= 100, "percent", percent, "must be from 0 to 100");
    return new Amount(percent, true);
  }

  /** Reads {@code 3} or {@code 25%}. */
  public static Amount parse(String text) {
    Checks.that(text.matches("[0-9]{1,9}%?"), "amount", text, "must look like 3 or 25%");
    int number = Integer.parseInt(text.replace("%", ""));
    return text.endsWith("%") ? percent(number) : of(number);
  }

  /** Whether this is 0 or 0%. */
  public boolean isZero() {
    return value == 0;
  }

  /** Whether this is a percentage. */
  public boolean isPercentage() {
    return percentage;
  }

  /** Returns the number that this is out of {@code total}, rounding a percentage up. */
  public int roundedUp(int total) {
    return percentage ? (int) (((long) total * value + 99) / 100) : value;
  }

  /** Returns the number that this is out of {@code total}, rounding a percentage down. */
  public int roundedDown(int total) {
    return percentage ? (int) ((long) total * value / 100) : value;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Amount amount
        && value == amount.value
        && percentage == amount.percentage;
  }

  @Override
  public int hashCode() {
    return Objects.hash(value, percentage);
  }

  @Override
  public String toString() {
    return value + (percentage ? "%" : "");
  }
}
