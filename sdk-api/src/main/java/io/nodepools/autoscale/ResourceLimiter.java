package io.nodepools.autoscale;

import io.nodepools.internal.Checks;
import io.nodepools.internal.ValueStyle;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.immutables.value.Value;

/**
 * The least and the most of each resource that the whole cluster may have: {@code cpu} in cores,
 * {@code memory} in bytes, and any other, such as {@code nvidia.com/gpu}, as a count.
 */
@Value.Immutable
@ValueStyle
public abstract class ResourceLimiter {
  ResourceLimiter() {}

  /** Starts with no limits. */
  public static Builder builder() {
    return ImmutableResourceLimiter.builder();
  }

  /** The amounts that deleting nodes must leave. */
  public abstract Map<String, Long> minimums();

  /** The amounts that increases must not pass. */
  public abstract Map<String, Long> maximums();

  /** The minimum of a resource; 0 if it has none. */
  public final long min(String resource) {
    return minimums().getOrDefault(resource, 0L);
  }

  /** The maximum of a resource; {@link Long#MAX_VALUE} if it has none. */
  public final long max(String resource) {
    return maximums().getOrDefault(resource, Long.MAX_VALUE);
  }

  /** The resources that have a maximum or a minimum above 0, sorted. */
  public final List<String> resources() {
    return Stream.concat(
            minimums().keySet().stream().filter(resource -> min(resource) > 0),
            maximums().keySet().stream())
        .distinct()
        .sorted()
        .toList();
  }

  /** Returns a builder that starts from this one. */
  public final Builder toBuilder() {
    return ImmutableResourceLimiter.builder().from(this);
  }

  @Value.Check
  void check() {
    maximums()
        .forEach(
            (resource, max) -> {
              Checks.labelKey("maximums key", resource);
              Checks.notNegative("maximums[" + resource + "]", max);
            });
    minimums()
        .forEach(
            (resource, min) -> {
              String field = "minimums[" + resource + "]";
              Checks.labelKey("minimums key", resource);
              Checks.notNegative(field, min);
              Checks.that(min <= max(resource), field, min, "must not be above " + max(resource));
            });
  }

  /** Builds a {@link ResourceLimiter}. */
  public interface Builder {
    Builder putMinimum(String resource, long amount);

    Builder putMaximum(String resource, long amount);

    ResourceLimiter build();
  }
}
