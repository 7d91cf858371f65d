package io.nodepools.virtual.internal;

import static java.util.stream.Collectors.toCollection;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Json;
import io.nodepools.internal.StoredFormat;
import io.nodepools.virtual.VirtualDetails.Keeper;
import io.nodepools.virtual.VirtualSpec;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/**
 * What a pool should be: the values of its Helm release. kperf's keys stand at the top and ours
 * under {@code nodepools}. This is a stored format, described in docs/formats.md.
 *
 * @param indexes one for each node, whose name is the pool's, a dash and the index
 * @param surplus those of the indexes whose replacement has been started
 * @param nextIndex only ever rises, so that a name never means two different nodes
 */
record PoolRecord(
    NodepoolOptions<VirtualSpec> options,
    Keeper keeper,
    NavigableSet<Integer> indexes,
    NavigableSet<Integer> surplus,
    int nextIndex) {
  static final String CHART = "virtualnodes";

  /** A pool that has no nodes yet. */
  static PoolRecord empty(NodepoolOptions<VirtualSpec> options, Keeper keeper) {
    return new PoolRecord(options, keeper, new TreeSet<>(), new TreeSet<>(), 0);
  }

  /** Says so if a later release wrote these values. */
  static Optional<String> laterFormat(String name, JsonObject values) {
    return StoredFormat.later("Helm release " + name, Json.text(values, "nodepools", "format"));
  }

  /** Reads values, and throws {@link IllegalArgumentException} saying why if they make no sense. */
  static PoolRecord fromValues(String name, JsonObject values) {
    VirtualSpec.Builder spec =
        VirtualSpec.builder()
            .cpu(whole(values, "cpu"))
            .memoryGiB(whole(values, "memory"))
            .maxPods(whole(values, "maxPods"));
    Json.optionalText(values, "sharedProviderID").ifPresent(spec::sharedProviderId);
    int replicas = whole(values, "replicas");
    Map<String, String> labels = Json.map(values, "nodeLabels");
    if (!values.has("nodepools")) {
      NavigableSet<Integer> indexes =
          Indexes.parse("replicas", replicas == 0 ? "" : "0-" + (replicas - 1));
      return new PoolRecord(
          NodepoolOptions.builder(name, spec.build())
              .size(Size.of(replicas))
              .labels(labels)
              .build(),
          Keeper.KPERF,
          indexes,
          new TreeSet<>(),
          replicas);
    }
    JsonObject ours = Json.at(values, "nodepools");
    Checks.that(
        whole(ours, "format") == StoredFormat.VERSION,
        "format",
        whole(ours, "format"),
        "is not one that this version of the library knows");
    spec.zones(Json.texts(ours, "zones"))
        .distinctProviderIds(Json.isTrue(ours, "distinctProviderIds"))
        .waiveProtectiveTaint(Json.isTrue(ours, "waiveProtectiveTaint"));
    Json.optionalText(ours, "kubernetesVersion").ifPresent(spec::kubernetesVersion);
    Json.at(ours, "extendedResources")
        .keySet()
        .forEach(
            resource ->
                spec.putExtendedResource(
                    resource, Json.number(0, ours, "extendedResources", resource)));
    Json.at(ours, "controllerAffinity")
        .keySet()
        .forEach(
            label ->
                spec.putControllerAffinity(label, Json.texts(ours, "controllerAffinity", label)));
    NodepoolOptions<VirtualSpec> options =
        NodepoolOptions.builder(name, spec.build())
            .size(Size.of(whole(ours, "minSize"), replicas, whole(ours, "maxSize")))
            .labels(labels)
            .taints(Json.texts(ours, "taints").stream().map(Taint::parse).toList())
            .build();
    return new PoolRecord(
        options,
        Json.isTrue(ours, "embeddedKubelet") ? Keeper.EMBEDDED_KUBELET : Keeper.KWOK,
        Indexes.parse("indexes", Json.text(ours, "indexes")),
        Indexes.parse("surplus", Json.text(ours, "surplus")),
        whole(ours, "nextIndex"));
  }

  JsonObject toValues() {
    VirtualSpec spec = spec();
    JsonObject values =
        Json.object(
            "name",
            name(),
            "replicas",
            options.size().desired(),
            "cpu",
            spec.cpu(),
            "memory",
            spec.memoryGiB(),
            "maxPods",
            spec.maxPods(),
            "nodeLabels",
            options.labels(),
            "sharedProviderID",
            spec.sharedProviderId().orElse(""),
            "nodepools",
            Json.object(
                "format", StoredFormat.VERSION,
                "minSize", options.size().min(),
                "maxSize", options.size().max(),
                "indexes", Indexes.format(indexes),
                "surplus", Indexes.format(surplus),
                "nextIndex", nextIndex,
                "embeddedKubelet", keeper == Keeper.EMBEDDED_KUBELET,
                "kubernetesVersion", spec.kubernetesVersion().orElse(""),
                "zones", spec.zones(),
                "extendedResources", spec.extendedResources(),
                "taints", options.taints(),
                "waiveProtectiveTaint", spec.waiveProtectiveTaint(),
                "controllerAffinity", spec.controllerAffinity()));
    if (spec.distinctProviderIds()) {
      // Left out otherwise, so that the values of older pools stay as they are.
      values.getAsJsonObject("nodepools").addProperty("distinctProviderIds", true);
    }
    return values;
  }

  String name() {
    return options.name();
  }

  VirtualSpec spec() {
    return options.spec();
  }

  String nodeName(int index) {
    return name() + "-" + index;
  }

  PoolRecord with(UnaryOperator<NodepoolOptions.Builder<VirtualSpec>> change) {
    return new PoolRecord(
        change.apply(options.toBuilder()).build(), keeper, indexes, surplus, nextIndex);
  }

  PoolRecord without(Set<String> nodes) {
    return new PoolRecord(
        options,
        keeper,
        only(indexes, name -> !nodes.contains(name)),
        only(surplus, name -> !nodes.contains(name)),
        nextIndex);
  }

  PoolRecord withSurplus(Set<String> nodes) {
    NavigableSet<Integer> more = only(indexes, nodes::contains);
    more.addAll(surplus);
    return new PoolRecord(options, keeper, indexes, more, nextIndex);
  }

  /** How many more nodes the desired size calls for. */
  int shortfall() {
    return Math.max(0, options.size().desired() - (indexes.size() - surplus.size()));
  }

  /**
   * Adds indexes up to the desired size, skipping those whose name is taken. A node's zone follows
   * from its index, so the successors of {@code replaced} get indexes of the same zones.
   */
  PoolRecord filled(Predicate<String> taken, Set<Integer> replaced) {
    int zones = Math.max(1, spec().zones().size());
    List<Integer> wanted =
        replaced.stream().map(index -> index % zones).collect(toCollection(ArrayList::new));
    NavigableSet<Integer> more = new TreeSet<>(indexes);
    int next = Math.max(nextIndex, indexes.isEmpty() ? 0 : indexes.last() + 1);
    for (int missing = shortfall(); missing > 0; next++) {
      if (!taken.test(nodeName(next))
          && (wanted.isEmpty() || wanted.remove((Integer) (next % zones)))) {
        more.add(next);
        missing--;
      }
    }
    return new PoolRecord(options, keeper, more, surplus, next);
  }

  /** The indexes of those of these nodes that count towards the size. */
  Set<Integer> counted(Set<String> nodes) {
    Set<Integer> counted = only(indexes, nodes::contains);
    counted.removeAll(surplus);
    return counted;
  }

  private NavigableSet<Integer> only(NavigableSet<Integer> among, Predicate<String> named) {
    return among.stream()
        .filter(index -> named.test(nodeName(index)))
        .collect(toCollection(TreeSet::new));
  }

  private static int whole(JsonObject values, String key) {
    return Checks.count(key, Json.text(values, key));
  }
}
