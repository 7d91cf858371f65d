package io.nodepools.aws.kops;

import io.nodepools.internal.ValueStyle;
import java.util.Map;
import org.immutables.value.Value;

/** The steps of a {@link ClusterUpdater#update}. */
@Value.Immutable
@ValueStyle
public abstract class ClusterUpdateOptions {
  ClusterUpdateOptions() {}

  /** Starts with the defaults. */
  public static Builder builder() {
    return ImmutableClusterUpdateOptions.builder();
  }

  /** Returns the defaults. */
  public static ClusterUpdateOptions defaults() {
    return builder().build();
  }

  /** How the store is applied. */
  @Value.Default
  public ClusterApplyOptions apply() {
    return ClusterApplyOptions.defaults();
  }

  /** How the cluster is validated afterwards. */
  @Value.Default
  public ClusterValidateOptions validate() {
    return ClusterValidateOptions.defaults();
  }

  /** How outdated machines are replaced. */
  @Value.Default
  public ClusterRolloutOptions rollout() {
    return ClusterRolloutOptions.defaults();
  }

  /** Whether to leave out the closing apply, which deletes what only the old machines needed. */
  @Value.Default
  public boolean skipPrune() {
    return false;
  }

  /** Any further values whose change should make an update due. They go into the fingerprint. */
  public abstract Map<String, String> keepers();

  /** Returns a builder that starts from these options. */
  public final Builder toBuilder() {
    return ImmutableClusterUpdateOptions.builder().from(this);
  }

  /** Builds {@link ClusterUpdateOptions}. */
  public interface Builder {
    Builder apply(ClusterApplyOptions apply);

    Builder validate(ClusterValidateOptions validate);

    Builder rollout(ClusterRolloutOptions rollout);

    Builder skipPrune(boolean skipPrune);

    Builder putKeeper(String key, String value);

    Builder keepers(Map<String, ? extends String> keepers);

    ClusterUpdateOptions build();
  }
}
