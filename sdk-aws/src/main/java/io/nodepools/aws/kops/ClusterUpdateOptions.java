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
  public ApplyOptions apply() {
    return ApplyOptions.defaults();
  }

  /** How the cluster is validated afterwards. */
  @Value.Default
  public ValidateOptions validate() {
    return ValidateOptions.defaults();
  }

  /** How outdated machines are replaced. */
  @Value.Default
  public RollingUpdateOptions rollingUpdate() {
    return RollingUpdateOptions.defaults();
  }

  /** Whether to leave out the closing apply, which deletes what only the old machines needed. */
  @Value.Default
  public boolean skipPrune() {
    return false;
  }

  /** Any further values whose change should make an update due. They go into the fingerprint. */
  public abstract Map<String, String> keepers();

  /** Builds {@link ClusterUpdateOptions}. */
  public interface Builder {
    Builder apply(ApplyOptions apply);

    Builder validate(ValidateOptions validate);

    Builder rollingUpdate(RollingUpdateOptions rollingUpdate);

    Builder skipPrune(boolean skipPrune);

    Builder putKeeper(String key, String value);

    Builder keepers(Map<String, ? extends String> keepers);

    ClusterUpdateOptions build();
  }
}
