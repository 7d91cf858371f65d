package io.nodepools.internal.port;

import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** A PodDisruptionBudget with the counts from its status. */
@Value.Immutable
@ValueStyle
public abstract class Budget {
  Budget() {}

  /** Starts a budget. */
  public static Builder builder() {
    return ImmutableBudget.builder();
  }

  /** The budget's namespace. */
  public abstract String namespace();

  /** The budget's name. */
  public abstract String name();

  /** Its label selector. The empty text selects every pod; an absent one selects none. */
  public abstract Optional<String> selector();

  /** Whether its controller has brought the counts up to date with its spec. */
  public abstract boolean observed();

  /** How many pods there should be. */
  public abstract int expectedPods();

  /** How many must stay healthy. */
  public abstract int desiredHealthy();

  /** How many are healthy. */
  public abstract int currentHealthy();

  /** Whether pods that are not ready may always be evicted. */
  public abstract boolean alwaysAllowsUnready();

  /** The budget as {@code namespace/name}. */
  public final String id() {
    return namespace() + "/" + name();
  }

  /** Builds a {@link Budget}. */
  public interface Builder {
    Builder namespace(String namespace);

    Builder name(String name);

    Builder selector(Optional<String> selector);

    Builder observed(boolean observed);

    Builder expectedPods(int count);

    Builder desiredHealthy(int count);

    Builder currentHealthy(int count);

    Builder alwaysAllowsUnready(boolean allows);

    Budget build();
  }
}
