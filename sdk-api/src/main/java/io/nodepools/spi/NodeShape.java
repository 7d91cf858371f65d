package io.nodepools.spi;

import io.nodepools.ClusterNode;
import io.nodepools.Taint;
import io.nodepools.internal.ValueStyle;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.immutables.value.Value;

/** The node that a spec gives, before the pool's own labels and taints. */
@Value.Immutable
@ValueStyle
public abstract class NodeShape {
  NodeShape() {}

  /** Starts a shape. */
  public static Builder builder() {
    return ImmutableNodeShape.builder();
  }

  /** Starts the shape of a machine that is known by its size alone. */
  public static Builder builder(int cores, int memoryGiB, int pods) {
    return builder()
        .putAllocatable("cpu", cores * 1000L)
        .putAllocatable("memory", (long) memoryGiB << 30)
        .putAllocatable("pods", pods)
        .machineType(cores + " CPU, " + memoryGiB + " GiB");
  }

  /** Returns a builder that starts from this shape. */
  public final Builder toBuilder() {
    return ImmutableNodeShape.builder().from(this);
  }

  /** What pods can use, in the units of {@link ClusterNode#allocatable}. */
  public abstract Map<String, Long> allocatable();

  /** The labels that the backend adds. */
  public abstract Map<String, String> labels();

  /** The taints that the backend adds. */
  public abstract List<Taint> taints();

  /** The version, if the spec names one. */
  public abstract Optional<String> kubernetesVersion();

  /** The instance type, or a short description of the machine. */
  public abstract String machineType();

  /** Builds a {@link NodeShape}. */
  public interface Builder {
    Builder putAllocatable(String resource, long amount);

    Builder allocatable(Map<String, ? extends Long> allocatable);

    Builder putLabel(String key, String value);

    Builder labels(Map<String, ? extends String> labels);

    Builder addTaint(Taint taint);

    Builder taints(Iterable<? extends Taint> taints);

    Builder kubernetesVersion(String version);

    Builder kubernetesVersion(Optional<String> version);

    Builder machineType(String type);

    NodeShape build();
  }
}
