package io.nodepools.custom;

import io.nodepools.Taint;
import io.nodepools.custom.internal.SpecRules;
import io.nodepools.internal.ValueStyle;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.immutables.value.Value;

/** A pool of workers in a {@link ClusterSpec}. */
@Value.Immutable
@ValueStyle
public abstract class WorkerPool {
  WorkerPool() {}

  /** Starts an empty pool. */
  public static Builder builder(String name) {
    return ImmutableWorkerPool.builder().name(name);
  }

  /** The name: at most 63 lower-case letters, digits or '-'. */
  public abstract String name();

  /** The names of its machines. None may be a control-plane or etcd machine. */
  public abstract List<String> machines();

  /** Labels for every node. */
  public abstract Map<String, String> labels();

  /** Taints for every node. */
  public abstract List<Taint> taints();

  /** Holds the pool at a version below the cluster's. Unset, it is upgraded with the cluster. */
  public abstract Optional<String> kubernetesVersion();

  /** Variables for its machines, which win over the cluster's. */
  @Value.Default
  public Variables variables() {
    return Variables.none();
  }

  /** Returns a builder that starts from this pool. */
  public final Builder toBuilder() {
    return ImmutableWorkerPool.builder().from(this);
  }

  @Value.Check
  void check() {
    SpecRules.checkPool(this);
  }

  /** Builds a {@link WorkerPool}. */
  public interface Builder {
    Builder addMachine(String name);

    Builder machines(Iterable<String> names);

    Builder putLabel(String key, String value);

    Builder labels(Map<String, ? extends String> labels);

    Builder addTaint(Taint taint);

    Builder taints(Iterable<? extends Taint> taints);

    Builder kubernetesVersion(String version);

    Builder kubernetesVersion(Optional<String> version);

    Builder variables(Variables variables);

    WorkerPool build();
  }
}
