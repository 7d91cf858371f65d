package io.nodepools.internal.engine;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** What draining some nodes would move, and what would stop it. */
final class Forecast {
  /** What a pod that cannot be evicted adds to {@link #cost}: more than all others together. */
  static final long BLOCKED_COST = Integer.MAX_VALUE;

  private final PodRules rules;
  private final Budgets budgets;
  private final Map<String, List<ClusterPod>> moving = new HashMap<>();

  /** Reads the pods on the nodes and the budgets over them. */
  Forecast(ClusterPort port, Run run, PodRules rules, List<ClusterNode> nodes) {
    this.rules = rules;
    this.budgets = new Budgets(port, run);
    Map<String, ClusterNode> byName =
        nodes.stream().collect(toMap(ClusterNode::name, node -> node));
    Instant now = run.time().now();
    List<ClusterPod> pods = new ArrayList<>(port.pods(run, byName.keySet()));
    pods.removeIf(
        pod ->
            rules.treatment(pod, requireNonNull(byName.get(pod.node())), now)
                != PodRules.Treatment.EVICT);
    budgets.load(pods);
    pods.forEach(pod -> moving.computeIfAbsent(pod.node(), node -> new ArrayList<>()).add(pod));
  }

  PodRules rules() {
    return rules;
  }

  Budgets budgets() {
    return budgets;
  }

  List<ClusterPod> podsLeaving(String node) {
    return moving.getOrDefault(node, List.of());
  }

  Optional<Blocker> blocker(ClusterPod pod) {
    return rules
        .objection(pod)
        .or(
            () ->
                rules.options().disableEviction() ? Optional.empty() : budgets.lastingRefusal(pod));
  }

  /** How much emptying the node would disturb: one per live pod, ten if a budget guards it. */
  long cost(String node) {
    long cost = 0;
    for (ClusterPod pod : podsLeaving(node)) {
      if (blocker(pod).isPresent()) {
        cost += BLOCKED_COST;
      } else if (pod.phase() != ClusterPod.Phase.FINISHED) {
        cost += budgets.guarding(pod).isEmpty() ? 1 : 10;
      }
    }
    return cost;
  }
}
