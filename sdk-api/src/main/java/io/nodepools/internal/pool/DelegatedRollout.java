package io.nodepools.internal.pool;

import static java.util.stream.Collectors.joining;

import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.FieldChange;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.internal.FieldDiff;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.ReplacementWait;
import io.nodepools.internal.drain.Drainer;
import io.nodepools.internal.drain.WorkloadWatch;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.run.RunningCall;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import io.nodepools.spi.TemplateChange;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** A replacement that the backend carries out: checked first, then handed over, then verified. */
final class DelegatedRollout<S> {
  private final PoolContext<S> context;
  private final RolloutTarget<S> target;

  DelegatedRollout(PoolContext<S> context, RolloutTarget<S> target) {
    this.context = context;
    this.target = target;
  }

  static boolean isForced(ChangeRequest<?> request) {
    return request.goal() instanceof Goal.Upgrade<?> upgrade && upgrade.options().force();
  }

  void draft(PlanDraft draft, Pool<S> pool, TemplateChange change) {
    DrainOptions options = honouredOptions();
    List<PoolNode> outdated = change.outdated();
    draft.delegates();
    draft.removes(outdated);
    // Once the backend is at work, its own new machines are in the pool too.
    if (draft.isUnderWay() && change.steps().isEmpty()) {
      draft.affected().clear();
    }
    // Work that is already running is only watched, so nothing can block it here.
    if (!change.steps().isEmpty() && !outdated.isEmpty()) {
      if (!context.port().hasAccess()) {
        draft.warn("pods and disruption budgets were not checked, for lack of cluster access");
      }
      new Drainer(context.port(), context.call(), options, Purpose.REPLACEMENT)
          .foresee(
              draft,
              outdated.stream().map(List::of).toList(),
              1,
              () -> ExpectedNodes.of(context, pool));
    }
    draft.addDeferred(List.of(), () -> context.workloads().beforeDisturbingAllOn(outdated));
    draft.add(change.steps());
    if (draft.hasSteps()
        || !outdated.isEmpty()
        || pool.pending().isPresent()
        || context.workloads().hasUnconfirmed()) {
      Supplier<Optional<String>> pending = change.delegatedWork().orElseThrow();
      draft.addWait(
          Step.of(
              "Wait until the backend is done, and confirm the result",
              call -> watch(pending, options, outdated)));
    }
  }

  private void watch(
      Supplier<Optional<String>> pending, DrainOptions options, List<PoolNode> outdated) {
    context.call().batches().remaining(outdated.size());
    try {
      new ReplacementWait(
              outdated,
              () -> {
                List<PoolNode> machines = context.machines();
                context.call().batches().remaining(PoolNodes.stillIn(machines, outdated).size());
                return machines;
              })
          .await(context.call(), "the backend is done", pending);
    } catch (NodepoolException e) {
      boolean stuck = e.code() == Code.TIMEOUT || e.code() == Code.BACKEND_FAILURE;
      throw stuck ? withSuspects(e, options, outdated) : e;
    }
    context.call().await("the pool's nodes are ready", () -> context.awaitedNodes(context.read()));
    Pool<S> pool = context.read();
    Set<String> left = PoolNodes.ids(pool.nodes());
    context
        .call()
        .removed(
            PoolNodes.names(outdated.stream().filter(node -> !left.contains(node.id())).toList()));
    if (context.workloads().hasUnconfirmed()) {
      StartupTaints taints = new StartupTaints(context, pool, List.of());
      pool =
          new HealthGate<>(context, node -> true, false, taints, now -> WorkloadWatch.Scope.ALL)
              .pass(List.of());
    }
    target.confirmIfInDoubt(pool);
    context.workloads().finish();
  }

  /** Backends do not say which pod held them up, so look at the old nodes that are still there. */
  private NodepoolException withSuspects(
      NodepoolException failure, DrainOptions options, List<PoolNode> outdated) {
    List<ClusterNode> nodes = PoolNodes.registered(outdated);
    try {
      // The call's own time may be used up.
      RunningCall lastLook = new RunningCall(context.call().time(), RunOptions.defaults());
      return failure.withBlockers(
          new Drainer(context.port(), lastLook, options, Purpose.REPLACEMENT)
              .forecast(nodes)
              .suspects(nodes));
    } catch (NodepoolException unreadable) {
      failure.addSuppressed(unreadable);
      return failure;
    }
  }

  /** The options that say what may be lost still apply. Those that say how to drain cannot. */
  private DrainOptions honouredOptions() {
    ChangeRequest<S> request = context.request();
    DrainOptions given = request.drain().orElseThrow(() -> refusal("withoutDrain"));
    RolloutOptions rollout = request.rollout();
    RolloutOptions.Builder ofTheLastCheck =
        RolloutOptions.builder()
            .watchWorkloads(rollout.watchWorkloads())
            .includeAddedNodes(rollout.includeAddedNodes())
            .healthTimeout(rollout.healthTimeout());
    if (!rollout.equals(ofTheLastCheck.build())) {
      throw refusal(
          "RolloutOptions other than watchWorkloads, healthTimeout and includeAddedNodes");
    }
    DrainOptions.Builder honoured =
        DrainOptions.builder()
            .evictUnmanagedPods(given.evictUnmanagedPods())
            .deleteEmptyDirData(given.deleteEmptyDirData())
            .deleteMemoryEmptyDirData(given.deleteMemoryEmptyDirData())
            .keepLocalData(given.keepLocalData())
            .requireRoom(given.requireRoom())
            .ignoreDaemonSets(given.ignoreDaemonSets());
    given.waitOnBlockingBudgets().ifPresent(honoured::waitOnBlockingBudgets);
    if (!honoured.build().equals(given)) {
      throw refusal(
          FieldDiff.ofValues("drain", honoured.build(), given).stream()
                  .map(FieldChange::field)
                  .collect(joining(", "))
              + (given.startReplacementsFirst() ? ", and so not keepServing()" : ""));
    }
    return honoured.disableEviction(isForced(request)).build();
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
