package io.nodepools;

import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/**
 * What to upgrade a pool to. With nothing set, the pool keeps its version and only its outdated
 * nodes are replaced. {@link Change#withRollout} sets the pace.
 */
@Value.Immutable
@ValueStyle
public abstract class UpgradeOptions {
  UpgradeOptions() {}

  /** Starts with the defaults. */
  public static Builder builder() {
    return ImmutableUpgradeOptions.builder();
  }

  /** The Kubernetes version, such as {@code 1.34} or {@code 1.34.3}. */
  public abstract Optional<String> kubernetesVersion();

  /** Whether a version below the current one is accepted. Off by default. */
  @Value.Default
  public boolean allowDowngrade() {
    return false;
  }

  @Value.Check
  void check() {
    kubernetesVersion().ifPresent(KubernetesVersion::parse);
  }

  /** Builds {@link UpgradeOptions}. */
  public interface Builder {
    Builder kubernetesVersion(String version);

    Builder allowDowngrade(boolean allow);

    UpgradeOptions build();
  }
}
