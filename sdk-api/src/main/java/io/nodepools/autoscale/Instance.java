package io.nodepools.autoscale;

import io.nodepools.ClusterNode;
import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** One machine of a {@link NodeGroup}, or the request for one. */
@Value.Immutable
@ValueStyle
public abstract class Instance {
  /** Where a machine is in its life. */
  public enum State {
    /** It has been asked for, and has no Node yet. */
    CREATING,
    /** It has a Node, ready or not. */
    RUNNING,
    /**
     * It is {@linkplain io.nodepools.PoolNode#surplus() surplus}, and so no longer counts towards
     * the target: it is being removed, or its replacement has been started.
     */
    DELETING
  }

  Instance() {}

  /** Starts an instance; for tests of code that takes one. */
  public static Builder builder() {
    return ImmutableInstance.builder();
  }

  /**
   * The Node's provider id, or its name where that id is absent or another Node has it too. For a
   * machine without a Node it is the backend's id.
   */
  public abstract String id();

  /** Where it is in its life. */
  public abstract State state();

  /** Its Node, once it has registered. */
  public abstract Optional<ClusterNode> node();

  /** Why the backend could not start it, in the backend's words. */
  public abstract Optional<String> failure();

  /** Whether the failure speaks of capacity or a quota, so that another group may do better. */
  @Value.Default
  public boolean outOfResources() {
    return false;
  }

  /** Builds an {@link Instance}. */
  public interface Builder {
    /**
     * The Node's provider id, or its name where that id is absent or another Node has it too. For a
     * machine without a Node it is the backend's id. Required.
     */
    Builder id(String id);

    /** Where it is in its life. Required. */
    Builder state(State state);

    /** Its Node, once it has registered. Unset by default. */
    Builder node(ClusterNode node);

    /** Its Node, once it has registered. Unset by default. An empty value unsets it. */
    Builder node(Optional<? extends ClusterNode> node);

    /** Why the backend could not start it, in the backend's words. Unset by default. */
    Builder failure(String failure);

    /**
     * Why the backend could not start it, in the backend's words. Unset by default. An empty value
     * unsets it.
     */
    Builder failure(Optional<String> failure);

    /**
     * Whether the failure speaks of capacity or a quota, so that another group may do better. False
     * by default.
     */
    Builder outOfResources(boolean outOfResources);

    /** Returns the result. */
    Instance build();
  }
}
