package io.nodepools.testkit;

import io.nodepools.Amount;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** A PodDisruptionBudget over the pods of one {@link Workload}, by default under the same name. */
@Value.Immutable
@ValueStyle
public abstract class DisruptionBudget {
  DisruptionBudget() {}

  /** Returns a budget that keeps this many pods healthy. */
  public static DisruptionBudget minAvailable(Workload workload, Amount pods) {
    return ImmutableDisruptionBudget.builder()
        .workload(workload)
        .name(workload.name())
        .minAvailable(pods)
        .build();
  }

  /** Returns a budget that lets this many pods be unhealthy. */
  public static DisruptionBudget maxUnavailable(Workload workload, Amount pods) {
    return ImmutableDisruptionBudget.builder()
        .workload(workload)
        .name(workload.name())
        .maxUnavailable(pods)
        .build();
  }

  /** Returns this budget under another name. */
  public final DisruptionBudget named(String name) {
    Checks.dnsLabel("name", name, 63);
    return ImmutableDisruptionBudget.builder().from(this).name(name).build();
  }

  /** Returns this budget with the policy {@code AlwaysAllow} for pods that are not ready. */
  public final DisruptionBudget alwaysAllowingUnready() {
    return ImmutableDisruptionBudget.builder().from(this).alwaysAllowsUnready(true).build();
  }

  /** The workload whose pods it selects. */
  public abstract Workload workload();

  /** The budget's name. */
  public abstract String name();

  /** How many pods must stay healthy, if it is given that way. */
  public abstract Optional<Amount> minAvailable();

  /** How many pods may be unhealthy, if it is given that way. */
  public abstract Optional<Amount> maxUnavailable();

  /** Whether pods that are not ready may always be evicted. */
  @Value.Default
  public boolean alwaysAllowsUnready() {
    return false;
  }
}
