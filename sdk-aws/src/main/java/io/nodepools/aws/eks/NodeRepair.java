package io.nodepools.aws.eks;

import io.nodepools.Amount;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ValueStyle;
import java.util.List;
import java.util.Optional;
import org.immutables.value.Value;

/** EKS's automatic repair of a managed group's unhealthy nodes. */
@Value.Immutable
@ValueStyle
public abstract class NodeRepair {
  /**
   * What EKS does about one kind of failure.
   *
   * @param condition the monitoring agent's node condition, such as {@code NetworkNotReady}
   * @param reason the condition's reason
   * @param waitMinutes how long the failure must last
   * @param action {@code Replace}, {@code Reboot} or {@code NoAction}
   */
  public record Rule(String condition, String reason, int waitMinutes, String action) {
    /** Checks the values. */
    public Rule {
      Checks.positive("nodeRepair.waitMinutes", waitMinutes);
    }
  }

  NodeRepair() {}

  /** Starts with repair turned on. */
  public static Builder builder() {
    return ImmutableNodeRepair.builder();
  }

  /** Whether nodes are repaired. */
  @Value.Default
  public boolean enabled() {
    return true;
  }

  /** Repair stops while more nodes than this are unhealthy. */
  public abstract Optional<Amount> maxUnhealthy();

  /** How many nodes are repaired at a time. */
  public abstract Optional<Amount> maxParallel();

  /** Departures from what EKS does by default. */
  public abstract List<Rule> rules();

  /** Builds a {@link NodeRepair}. */
  public interface Builder {
    Builder enabled(boolean enabled);

    Builder maxUnhealthy(Amount nodes);

    Builder maxParallel(Amount nodes);

    Builder addRule(Rule rule);

    NodeRepair build();
  }
}
