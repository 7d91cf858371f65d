package io.nodepools.internal.drain;

import static java.util.Objects.requireNonNull;

import io.nodepools.Blocker;
import io.nodepools.NodepoolException;
import io.nodepools.internal.LabelSelector;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.run.RunningCall;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The disruption budgets over some pods. They serve only to foresee and to explain: the server
 * enforces them, so a drain is as safe without the right to read them.
 */
final class Budgets {
  /** Another replica would not do, since a budget may ask for all that there are. */
  static final String ANSWER = "; loosen it, or see startReplacementsFirst (for a Deployment)";

  private record Entry(Budget budget, LabelSelector selector) {}

  private final ClusterPort port;
  private final RunningCall call;
  private final Map<String, List<Entry>> byNamespace = new HashMap<>();
  private boolean forbidden;

  Budgets(ClusterPort port, RunningCall call) {
    this.port = port;
    this.call = call;
  }

  /** Reads the budgets of those of the pods' namespaces that have not been read yet. */
  void load(Collection<ClusterPod> pods) {
    Set<String> unread = new TreeSet<>();
    for (ClusterPod pod : pods) {
      if (!byNamespace.containsKey(pod.namespace())) {
        unread.add(pod.namespace());
      }
    }
    if (unread.isEmpty() || forbidden) {
      return;
    }
    try {
      List<Budget> budgets = port.budgets(call, unread);
      unread.forEach(namespace -> byNamespace.put(namespace, new ArrayList<>()));
      for (Budget budget : budgets) {
        budget
            .selector()
            .ifPresent(
                selector ->
                    requireNonNull(byNamespace.get(budget.namespace()))
                        .add(new Entry(budget, LabelSelector.parse("selector", selector))));
      }
    } catch (NodepoolException e) {
      if (e.code() != NodepoolException.Code.FORBIDDEN) {
        throw e;
      }
      forbidden = true;
    }
  }

  boolean areUnreadable() {
    return forbidden;
  }

  /** The budgets that an eviction of this pod has to pass. */
  List<Budget> guarding(ClusterPod pod) {
    if (pod.phase() != ClusterPod.Phase.RUNNING || pod.deletionDeadline().isPresent()) {
      return List.of();
    }
    return selecting(pod);
  }

  List<Budget> selecting(ClusterPod pod) {
    return byNamespace.getOrDefault(pod.namespace(), List.of()).stream()
        .filter(entry -> entry.selector().matches(pod.labels()))
        .map(Entry::budget)
        .toList();
  }

  /** Says why this pod's eviction would be refused however long one waited. */
  Optional<Blocker> lastingRefusal(ClusterPod pod) {
    List<Budget> budgets = guarding(pod);
    if (budgets.size() > 1) {
      return Optional.of(
          PodRules.blocker(
              Blocker.Kind.MULTIPLE_BUDGETS,
              pod,
              "Kubernetes evicts no pod that is under more than one budget; narrow their selectors",
              budgets));
    }
    if (budgets.isEmpty() || !neverAllows(budgets.get(0), pod)) {
      return Optional.empty();
    }
    Budget budget = budgets.get(0);
    String why =
        budget.expectedPods() == 0
            ? "it cannot tell how many pods there should be"
            : "it needs "
                + budget.desiredHealthy()
                + " of "
                + Text.count(budget.expectedPods(), "pod")
                + " to stay healthy";
    return Optional.of(
        PodRules.blocker(
            Blocker.Kind.BUDGET,
            pod,
            "the budget can never allow an eviction: "
                + why
                + ANSWER
                + " and waitOnBlockingBudgets",
            budgets));
  }

  private static boolean neverAllows(Budget budget, ClusterPod pod) {
    if (!budget.observed() || budget.desiredHealthy() < budget.expectedPods()) {
      return false;
    }
    if (budget.expectedPods() == 0 && budget.desiredHealthy() > 0) {
      // The controller has not counted the pods yet, and minAvailable alone proves nothing.
      return false;
    }
    boolean met = budget.desiredHealthy() > 0 && budget.currentHealthy() >= budget.desiredHealthy();
    return pod.ready() || !(budget.alwaysAllowsUnready() || met);
  }
}
