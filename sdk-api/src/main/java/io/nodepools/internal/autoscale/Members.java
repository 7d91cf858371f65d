package io.nodepools.internal.autoscale;

import io.nodepools.ClusterNode;
import io.nodepools.PoolNode;
import io.nodepools.Summary;
import io.nodepools.autoscale.Instance;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A group's machines as instances, and every name that each of them answers to. */
final class Members {
  static final Members NONE = new Members();

  private static final Pattern SHORTAGE =
      Pattern.compile(
          "capacity|quota|insufficient|limit ?exceeded|countexceeded|unschedulable",
          Pattern.CASE_INSENSITIVE);

  private final List<Instance> instances = new ArrayList<>();
  private final Map<String, PoolNode> byAlias = new HashMap<>();
  private final Set<String> requests = new HashSet<>();

  private Members() {}

  /** {@code sharedIds} are the provider ids that several of the cluster's Nodes have. */
  Members(Summary pool, List<PoolNode> machines, Set<String> sharedIds) {
    Set<String> sharedHere =
        sharedProviderIds(machines.stream().flatMap(machine -> machine.node().stream()));
    int counted = 0;
    for (PoolNode machine : machines) {
      String id =
          machine
              .node()
              .map(
                  node ->
                      node.providerId()
                          .filter(own -> !sharedIds.contains(own) && !sharedHere.contains(own))
                          .orElse(node.name()))
              .orElse(machine.id());
      byAlias.putIfAbsent(id, machine);
      byAlias.putIfAbsent(machine.id(), machine);
      byAlias.put(machine.name(), machine);
      instances.add(instance(id, machine));
      counted += machine.surplus() ? 0 : 1;
    }
    int target = pool.size().desired();
    for (int place = counted; place < target; place++) {
      // With the target in it, the id of a request that was deleted cannot pass to another.
      String id = pool.name() + "/request-" + (place + 1) + "-of-" + target;
      requests.add(id);
      instances.add(Instance.builder().id(id).state(Instance.State.CREATING).build());
    }
  }

  static Set<String> sharedProviderIds(Stream<ClusterNode> nodes) {
    Set<String> seen = new HashSet<>();
    Set<String> shared = new HashSet<>();
    nodes.forEach(node -> node.providerId().filter(id -> !seen.add(id)).ifPresent(shared::add));
    return shared;
  }

  List<Instance> instances() {
    return Collections.unmodifiableList(instances);
  }

  Optional<PoolNode> machine(String alias) {
    return Optional.ofNullable(byAlias.get(alias));
  }

  /** Whether this is the id of a request that the backend lists no machine for. */
  boolean isRequest(String alias) {
    return requests.contains(alias);
  }

  boolean has(String alias) {
    return byAlias.containsKey(alias) || requests.contains(alias);
  }

  Stream<String> aliases() {
    return Stream.concat(byAlias.keySet().stream(), requests.stream());
  }

  private static Instance instance(String id, PoolNode machine) {
    Instance.State counted =
        machine.node().isPresent() ? Instance.State.RUNNING : Instance.State.CREATING;
    return Instance.builder()
        .id(id)
        .state(machine.surplus() ? Instance.State.DELETING : counted)
        .node(machine.node())
        .failure(machine.failure())
        .outOfResources(machine.failure().filter(SHORTAGE.asPredicate()).isPresent())
        .build();
  }
}
