package io.nodepools.aws.kops;

import io.nodepools.internal.Checks;
import io.nodepools.internal.ValueStyle;
import java.time.Duration;
import org.immutables.value.Value;

/** How kops goes about deleting a cluster's cloud resources, which takes it several passes. */
@Value.Immutable
@ValueStyle
public abstract class DeleteOptions {
  DeleteOptions() {}

  /** Starts with the defaults. */
  public static Builder builder() {
    return ImmutableDeleteOptions.builder();
  }

  /** Returns the defaults. */
  public static DeleteOptions defaults() {
    return builder().build();
  }

  /** How many passes may delete nothing before it gives up; 0, the default, means any number. */
  @Value.Default
  public int count() {
    return 0;
  }

  /** The time between two passes; 10 seconds by default. */
  @Value.Default
  public Duration interval() {
    return Duration.ofSeconds(10);
  }

  /** The limit for all passes, kops's {@code --wait}; 10 minutes by default, and 0 means none. */
  @Value.Default
  public Duration timeout() {
    return Duration.ofMinutes(10);
  }

  @Value.Check
  void check() {
    Checks.notNegative("count", count());
    Checks.positive("interval", interval());
    Checks.notNegative("timeout", timeout());
  }

  /** Builds {@link DeleteOptions}. */
  public interface Builder {
    Builder count(int count);

    Builder interval(Duration interval);

    Builder timeout(Duration timeout);

    DeleteOptions build();
  }
}
