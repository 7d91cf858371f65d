package io.nodepools;

import io.nodepools.internal.Checks;
import io.nodepools.internal.LabelSelector;
import io.nodepools.internal.ValueStyle;
import java.time.Duration;
import java.util.Optional;
import org.immutables.value.Value;

/** How nodes are emptied. The defaults lose no data and break no disruption budget. */
@Value.Immutable
@ValueStyle
public abstract class DrainOptions {
  DrainOptions() {}

  /** Starts with the defaults. */
  public static Builder builder() {
    return ImmutableDrainOptions.builder();
  }

  /** Returns the defaults. */
  public static DrainOptions defaults() {
    return builder().build();
  }

  /** How many nodes are emptied at a time; 1 by default. */
  @Value.Default
  public int parallel() {
    return 1;
  }

  /** The limit for the drain, or for each batch of a rolling replacement; 25 minutes by default. */
  @Value.Default
  public Duration timeout() {
    return Duration.ofMinutes(25);
  }

  /** A cap, of at least one second, on each pod's own grace period; none by default. */
  public abstract Optional<Duration> maxGracePeriod();

  /** The pause after a node is empty and before the next one starts; none by default. */
  @Value.Default
  public Duration pauseBetweenNodes() {
    return Duration.ZERO;
  }

  /** The wait before a refused eviction is tried again; 250 ms by default. */
  @Value.Default
  public Duration evictionRetryPeriod() {
    return Duration.ofMillis(250);
  }

  /** Whether pods are deleted rather than evicted, which <b>bypasses disruption budgets</b>. */
  @Value.Default
  public boolean disableEviction() {
    return false;
  }

  /** Whether pods without a controller, which nothing recreates, are evicted. Else they block. */
  @Value.Default
  public boolean evictUnmanagedPods() {
    return false;
  }

  /** Whether pods with an emptyDir volume are evicted, losing its data. Else they block. */
  @Value.Default
  public boolean deleteEmptyDirData() {
    return false;
  }

  /** Whether DaemonSet pods are passed over, the default. Else they block. None is ever evicted. */
  @Value.Default
  public boolean ignoreDaemonSets() {
    return true;
  }

  /** Stops waiting for a pod that is still there this long after its grace period ended. */
  public abstract Optional<Duration> skipTerminatingAfter();

  /** Evicts only pods that match this label selector. Refused by every change but a drain. */
  public abstract Optional<String> podSelector();

  /**
   * Whether to start although a budget can never allow an eviction, in the hope that somebody makes
   * room before the timeout. Unset, a drain starts and every other change is refused.
   */
  public abstract Optional<Boolean> waitOnBlockingBudgets();

  /** Returns a builder that starts from these options. */
  public final Builder toBuilder() {
    return ImmutableDrainOptions.builder().from(this);
  }

  @Value.Check
  void check() {
    Checks.positive("parallel", parallel());
    Checks.positive("timeout", timeout());
    Checks.notNegative("pauseBetweenNodes", pauseBetweenNodes());
    Checks.positive("evictionRetryPeriod", evictionRetryPeriod());
    skipTerminatingAfter().ifPresent(after -> Checks.notNegative("skipTerminatingAfter", after));
    podSelector().ifPresent(selector -> LabelSelector.parseNonEmpty("podSelector", selector));
    // Zero would remove the pod's record while its containers still run.
    maxGracePeriod()
        .ifPresent(
            cap ->
                Checks.that(
                    cap.toSeconds() >= 1, "maxGracePeriod", cap, "must be at least 1 second"));
  }

  /** Builds {@link DrainOptions}. */
  public interface Builder {
    Builder parallel(int nodes);

    Builder timeout(Duration timeout);

    Builder maxGracePeriod(Duration cap);

    Builder pauseBetweenNodes(Duration pause);

    Builder evictionRetryPeriod(Duration period);

    Builder disableEviction(boolean disable);

    Builder evictUnmanagedPods(boolean evict);

    Builder deleteEmptyDirData(boolean delete);

    Builder ignoreDaemonSets(boolean ignore);

    Builder skipTerminatingAfter(Duration overdue);

    Builder podSelector(String selector);

    Builder waitOnBlockingBudgets(boolean wait);

    DrainOptions build();
  }
}
