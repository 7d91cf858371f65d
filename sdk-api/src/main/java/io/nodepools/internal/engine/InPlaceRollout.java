package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.UncordonScope;
import io.nodepools.internal.Text;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Upgrades machines where they are, in batches: drain, upgrade, uncordon, check health. A failure
 * ends the call with that batch cordoned, and the next call starts with it.
 */
final class InPlaceRollout<S> {
  private final PoolContext<S> context;
  private final Function<List<PoolNode>, List<Step>> upgrade;
  private final Run run;

  InPlaceRollout(PoolContext<S> context, Function<List<PoolNode>, List<Step>> upgrade) {
    this.context = context;
    this.upgrade = upgrade;
    this.run = context.run();
  }

  void draft(Draft draft, Pool<S> pool, List<PoolNode> outdated) {
    if (Pace.needsSurge(context.request().rollout())) {
      throw new NodepoolException(
          Code.UNSUPPORTED,
          "Pool "
              + context.name()
              + " is upgraded in place, so maxSurge must be 0 and maxUnavailable above 0");
    }
    if (outdated.isEmpty()) {
      if (pool.nodes().stream().anyMatch(InPlaceRollout::isMarked)) {
        draft.addAttended("Uncordon the nodes of an earlier upgrade and check health", this::run);
      }
      return;
    }
    context.requireAccess("drain nodes");
    Pace pace = pace(pool);
    List<List<ClusterNode>> batches = pace.batches(Pace.inTurnOrder(outdated));
    context
        .drainRules(PodRules.Aim.CHANGE)
        .ifPresentOrElse(
            rules ->
                draft.evacuates(
                    new Draft.Evacuation(
                        context.forecast(rules, Draft.registered(outdated)), batches, 0)),
            () ->
                draft.warn(
                    "nodes are upgraded without a drain, so disruption budgets do not hold"));
    draft.addAttended(
        "Drain and upgrade "
            + Text.count(outdated.size(), "node")
            + " in place, one node first and then "
            + pace.unavailable()
            + " at a time, checking health between them",
        this::run);
  }

  private void run() {
    HealthGate<S> gate = new HealthGate<>(context, node -> !node.upToDate());
    // A node that an earlier call left cordoned holds pods back that the gate may be waiting for.
    Pool<S> pool = reopenUpgraded();
    if (pool.nodes().stream().noneMatch(InPlaceRollout::isMarked)) {
      pool = gate.pass(List.of());
    }
    for (boolean first = true; !going(pool).isEmpty(); first = false) {
      List<PoolNode> batch = pace(pool).nextBatch(going(pool), first);
      List<ClusterNode> nodes = Draft.registered(batch);
      // A node that was cordoned beforehand stays so afterwards, and is therefore not marked.
      context
          .marks()
          .choose(nodes.stream().filter(node -> !node.cordoned()).toList(), Marks.Purpose.UPGRADE);
      context.drain(PodRules.Aim.CHANGE, nodes);
      run.perform(upgrade.apply(batch));
      run.await("the upgraded nodes are ready", () -> notYetBack(batch));
      reopenUpgraded();
      pool = gate.pass(List.of());
    }
  }

  private Optional<String> notYetBack(List<PoolNode> batch) {
    List<String> names =
        Removal.stillIn(context.read(), batch).stream()
            .filter(node -> !node.ready() || !node.upToDate())
            .map(PoolNode::name)
            .toList();
    return names.isEmpty()
        ? Optional.empty()
        : Optional.of("not yet ready at the new version: " + Text.some(names));
  }

  private Pool<S> reopenUpgraded() {
    Pool<S> pool = context.read();
    List<PoolNode> done =
        pool.nodes().stream().filter(node -> isMarked(node) && node.upToDate()).toList();
    if (done.isEmpty()) {
      return pool;
    }
    context.marks().release(Draft.registered(done), UncordonScope.OURS);
    return context.read();
  }

  private Pace pace(Pool<S> pool) {
    return Pace.of(context.request().rollout(), false, pool.summary().size().desired());
  }

  private static List<PoolNode> going(Pool<?> pool) {
    return Pace.inTurnOrder(pool.nodes().stream().filter(node -> !node.upToDate()).toList());
  }

  private static boolean isMarked(PoolNode node) {
    return Marks.isChosen(node, Marks.Purpose.UPGRADE);
  }
}
