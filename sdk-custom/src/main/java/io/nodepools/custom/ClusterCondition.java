package io.nodepools.custom;

import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** One fact about a cluster, in the manner of a Kubernetes condition. */
@Value.Immutable
@ValueStyle
public abstract class ClusterCondition {
  /** What a condition is about. */
  public enum Type {
    /** The cluster was installed or adopted, and its termination has not begun. */
    PROVISIONED,
    /** The API server answers to the admin kubeconfig. */
    API_REACHABLE,
    /** Every machine with a role is ready. */
    MACHINES_READY,
    /** Every machine has the recorded version and settings. */
    UP_TO_DATE,
    /** The last change did not fail. */
    LAST_CHANGE_SUCCEEDED
  }

  ClusterCondition() {}

  /** Returns a condition that holds unless there is a problem; for tests of code that takes one. */
  public static ClusterCondition of(Type type, Optional<String> problem) {
    return ImmutableClusterCondition.builder().type(type).problem(problem).build();
  }

  /** What it is about. */
  public abstract Type type();

  /** Why it does not hold. */
  public abstract Optional<String> problem();

  /** Whether it holds. */
  public final boolean holds() {
    return problem().isEmpty();
  }
}
