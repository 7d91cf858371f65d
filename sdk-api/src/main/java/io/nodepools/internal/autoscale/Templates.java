package io.nodepools.internal.autoscale;

import static java.util.Comparator.comparing;

import io.nodepools.ClusterNode;
import io.nodepools.PoolNode;
import io.nodepools.Summary;
import io.nodepools.Taint;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.spi.Backend;
import io.nodepools.spi.NodeShape;
import io.nodepools.spi.Pool;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Works out the node that a group would add. */
final class Templates {
  /** On a template node: the backend's word for its machine, which prices are looked up by. */
  static final String MACHINE_TYPE = "autoscaler.nodepools.io/backend-machine-type";

  static final String INSTANCE_TYPE_LABEL = "node.kubernetes.io/instance-type";

  private static final String HOSTNAME_LABEL = "kubernetes.io/hostname";
  private static final List<String> HARDWARE_LABELS =
      List.of("kubernetes.io/arch", "kubernetes.io/os", INSTANCE_TYPE_LABEL);

  private Templates() {}

  /** Asks the backend, and where that does not know the machines' size, a ready node. */
  static <S> Optional<ClusterNode> of(Backend<S> backend, Pool<S> pool) {
    Summary summary = pool.summary();
    NodeShape shape = pool.shape().orElseGet(() -> backend.shape(pool.spec()));
    Optional<NodeShape> sized =
        isSized(shape)
            ? Optional.of(shape)
            : pool.nodes().stream()
                .filter(machine -> machine.ready() && !machine.surplus())
                .min(comparing((PoolNode machine) -> !machine.upToDate()))
                .flatMap(PoolNode::node)
                .map(sample -> sizedAs(shape, sample));
    return sized.flatMap(
        known ->
            of(
                summary.name(),
                known.toBuilder()
                    .kubernetesVersion(summary.kubernetesVersion().or(known::kubernetesVersion))
                    .build(),
                summary.labels(),
                summary.taints()));
  }

  static Optional<ClusterNode> of(
      String group, NodeShape shape, Map<String, String> poolLabels, List<Taint> poolTaints) {
    if (!isSized(shape)) {
      return Optional.empty();
    }
    String name = "template-node-for-" + group.toLowerCase(Locale.ROOT).replace('_', '-');
    Map<String, String> labels = new LinkedHashMap<>(shape.labels());
    labels.putAll(poolLabels);
    labels.put(HOSTNAME_LABEL, name);
    List<Taint> taints = new ArrayList<>(shape.taints());
    taints.removeIf(taint -> poolTaints.stream().anyMatch(taint::collidesWith));
    taints.addAll(poolTaints);
    return Optional.of(
        ClusterNode.builder()
            .name(name)
            .uid(name)
            .labels(labels)
            .annotations(Map.of(MACHINE_TYPE, shape.machineType()))
            .taints(taints)
            .ready(true)
            .kubeletVersion(
                shape
                    .kubernetesVersion()
                    .flatMap(KubernetesVersion::tryParse)
                    .map(KubernetesVersion::kubeletVersion)
                    .orElse(""))
            .allocatable(shape.allocatable())
            .build());
  }

  private static boolean isSized(NodeShape shape) {
    return shape.allocatable().getOrDefault("cpu", 0L) > 0;
  }

  private static NodeShape sizedAs(NodeShape shape, ClusterNode sample) {
    Map<String, Long> allocatable = new LinkedHashMap<>(shape.allocatable());
    allocatable.putAll(sample.allocatable());
    Map<String, String> labels = new LinkedHashMap<>(sample.labels());
    labels.keySet().retainAll(HARDWARE_LABELS);
    labels.putAll(shape.labels());
    NodeShape.Builder sized =
        NodeShape.builder()
            .machineType(shape.machineType())
            .kubernetesVersion(shape.kubernetesVersion())
            .labels(labels);
    allocatable.forEach(sized::putAllocatable);
    shape.taints().forEach(sized::addTaint);
    return sized.build();
  }
}
