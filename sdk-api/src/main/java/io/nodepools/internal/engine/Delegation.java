package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.RolloutOptions;
import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.spi.Step;
import io.nodepools.spi.TemplateChange;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** A replacement that the backend carries out: checked first, then handed over, then verified. */
final class Delegation<S> {
  private final PoolContext<S> context;

  Delegation(PoolContext<S> context) {
    this.context = context;
  }

  static boolean isForced(Request<?> request) {
    return request.goal() instanceof Goal.Upgrade<?> upgrade && upgrade.options().force();
  }

  void draft(Draft draft, TemplateChange change, boolean backendIsBusy) {
    PodRules rules = rules();
    List<PoolNode> outdated = change.outdated();
    List<ClusterNode> nodes = Draft.registered(outdated);
    draft.delegates();
    draft.removes(outdated);
    // Work that is already running is only watched, so nothing can block it here.
    if (!change.steps().isEmpty() && !outdated.isEmpty()) {
      if (!context.port().hasAccess()) {
        draft.warn("pods and disruption budgets were not checked, for lack of cluster access");
      }
      draft.evacuates(
          new Draft.Evacuation(
              context.forecast(rules, nodes), nodes.stream().map(List::of).toList(), 1));
    }
    draft.add(change.steps());
    if (draft.hasSteps() || !outdated.isEmpty() || backendIsBusy) {
      Supplier<Optional<String>> pending = change.delegatedWork().orElseThrow();
      draft.addWait(
          Step.of(
              "Wait until the backend is done, and confirm the result",
              call -> watch(pending, rules, outdated)));
    }
  }

  private void watch(Supplier<Optional<String>> pending, PodRules rules, List<PoolNode> outdated) {
    try {
      context.run().await("the backend is done", pending);
    } catch (NodepoolException e) {
      boolean stuck = e.code() == Code.TIMEOUT || e.code() == Code.BACKEND_FAILURE;
      throw stuck ? withSuspects(e, rules, outdated) : e;
    }
    context.run().await("the pool's nodes are ready", context::unreadiness);
    Set<String> left = context.read().nodes().stream().map(PoolNode::id).collect(toSet());
    context
        .run()
        .progress()
        .removed(outdated.stream().filter(node -> !left.contains(node.id())).toList());
  }

  /** Backends do not say which pod held them up, so look at the old nodes that are still there. */
  private NodepoolException withSuspects(
      NodepoolException failure, PodRules rules, List<PoolNode> outdated) {
    List<ClusterNode> nodes = Draft.registered(outdated);
    try {
      // The call's own time may be used up.
      Forecast forecast =
          new Forecast(context.port(), Run.aside(context.run().time()), rules, nodes);
      return failure.withBlockers(
          nodes.stream()
              .flatMap(node -> forecast.podsLeaving(node.name()).stream())
              .flatMap(
                  pod -> forecast.blocker(pod).or(() -> heldByFullBudget(forecast, pod)).stream())
              .toList());
    } catch (NodepoolException unreadable) {
      failure.addSuppressed(unreadable);
      return failure;
    }
  }

  private static Optional<Blocker> heldByFullBudget(Forecast forecast, ClusterPod pod) {
    List<Budget> full =
        forecast.budgets().guarding(pod).stream()
            .filter(budget -> budget.currentHealthy() <= budget.desiredHealthy())
            .toList();
    return full.isEmpty()
        ? Optional.empty()
        : Optional.of(PodRules.blocker(Blocker.Kind.BUDGET, pod, "the budget has no room", full));
  }

  /** The options that say what may be lost still apply. Those that say how to drain cannot. */
  private PodRules rules() {
    Request<S> request = context.request();
    DrainOptions given = request.drain().orElseThrow(() -> refusal("withoutDrain"));
    if (!request.rollout().equals(RolloutOptions.defaults())) {
      throw refusal("RolloutOptions");
    }
    DrainOptions.Builder honoured =
        DrainOptions.builder()
            .evictUnmanagedPods(given.evictUnmanagedPods())
            .deleteEmptyDirData(given.deleteEmptyDirData())
            .ignoreDaemonSets(given.ignoreDaemonSets());
    given.waitOnBlockingBudgets().ifPresent(honoured::waitOnBlockingBudgets);
    if (!honoured.build().equals(given)) {
      throw refusal(
          "DrainOptions other than evictUnmanagedPods, deleteEmptyDirData, ignoreDaemonSets and"
              + " waitOnBlockingBudgets");
    }
    return new PodRules(honoured.disableEviction(isForced(request)).build(), PodRules.Aim.REMOVAL);
  }

  private NodepoolException refusal(String option) {
    return new NodepoolException(
        Code.UNSUPPORTED,
        "The backend drains and replaces the nodes of pool "
            + context.name()
            + " itself, so it cannot honour "
            + option);
  }
}
