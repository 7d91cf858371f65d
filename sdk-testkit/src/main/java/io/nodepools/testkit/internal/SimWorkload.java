package io.nodepools.testkit.internal;

import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Workload.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** A workload of the fake: its pods, those that still need a node, and its budgets. */
final class SimWorkload {

  private final Workload spec;
  private final ClusterPod template;
  private final Set<SimPod> pods = new LinkedHashSet<>();
  private final Deque<String> pending = new ArrayDeque<>();
  private final List<DisruptionBudget> budgets = new ArrayList<>();
  private int replicas;
  private int healthy;
  private int live;
  private int named;

  SimWorkload(Workload spec) {
    this.spec = spec;
    this.template = PodTemplates.clusterPod(spec);
  }

  Workload spec() {
    return spec;
  }

  ClusterPod template() {
    return template;
  }

  Set<SimPod> pods() {
    return pods;
  }

  /** The names of the pods that have no node yet. */
  Deque<String> pending() {
    return pending;
  }

  List<DisruptionBudget> budgets() {
    return budgets;
  }

  int replicas() {
    return replicas;
  }

  void setReplicas(int count) {
    replicas = count;
  }

  /** How many of the pods with a node are not terminating. */
  int live() {
    return live;
  }

  /** Adds a pod to the running counts, or takes it out of them. */
  void count(SimPod pod, int sign) {
    healthy += pod.isHealthy() ? sign : 0;
    live += pod.isTerminating() ? 0 : sign;
  }

  String nextPodName() {
    return spec.name() + "-" + named++;
  }

  boolean runsOnEveryNode() {
    return spec.kind() == Kind.DAEMON_SET || spec.kind() == Kind.STATIC;
  }

  /** The budgets, counted as Kubernetes' disruption controller counts them. */
  List<Budget> budgetStates() {
    return budgets.stream().map(this::count).toList();
  }

  private Budget count(DisruptionBudget budget) {
    boolean scalable = spec.kind() == Kind.DEPLOYMENT || spec.kind() == Kind.STATEFUL_SET;
    boolean countsPods = budget.minAvailable().filter(amount -> !amount.isPercentage()).isPresent();
    int expected = countsPods ? pods.size() + pending.size() : scalable ? replicas : 0;
    int desired =
        budget
            .minAvailable()
            .map(amount -> amount.roundedUp(expected))
            .orElseGet(
                () ->
                    Math.max(
                        0, expected - budget.maxUnavailable().orElseThrow().roundedUp(expected)));
    return Budget.builder()
        .namespace(spec.namespace())
        .name(budget.name())
        .selector(Optional.of("app=" + spec.name()))
        .observed(true)
        .expectedPods(expected)
        .desiredHealthy(desired)
        .currentHealthy(healthy)
        .alwaysAllowsUnready(budget.alwaysAllowsUnready())
        .build();
  }
}
