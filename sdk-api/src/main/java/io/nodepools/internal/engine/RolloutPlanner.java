package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.AMIReleaseVersion;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.UpgradeOptions;
import io.nodepools.internal.Text;
import io.nodepools.spi.Pool;
import io.nodepools.spi.TemplateChange;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Plans upgrades, spec updates and replacements: which nodes go, and in which batches. */
final class RolloutPlanner<S> {
  private final PoolContext<S> context;

  /** Kept over the retries of one call, so that it never takes its own new nodes for old ones. */
  private @Nullable Set<String> chosenIds;

  RolloutPlanner(PoolContext<S> context) {
    this.context = context;
  }

  void draft(Draft draft, Pool<S> pool, Goal.Rolling<S> goal) {
    if (goal instanceof Goal.Upgrade<S> upgrade) {
      UpgradeOptions options = upgrade.options();
      options
          .kubernetesVersion()
          .or(() -> options.releaseVersion().flatMap(AMIReleaseVersion::kubernetesVersion))
          .ifPresent(version -> checkVersion(draft, pool, version, options.allowDowngrade()));
      changeTemplate(draft, pool, pool.upgrade(options));
    } else if (goal instanceof Goal.UpdateSpec<S> update) {
      context
          .driver()
          .backend()
          .shape(update.spec())
          .kubernetesVersion()
          .ifPresent(version -> checkVersion(draft, pool, version, false));
      changeTemplate(draft, pool, pool.updateSpec(update.spec()));
    } else if (goal instanceof Goal.Replace<S> replace) {
      replace(draft, pool, () -> context.named(pool, replace.names(), draft));
    } else {
      replace(draft, pool, () -> allNotYetReplaced(draft, pool));
    }
  }

  private void checkVersion(Draft draft, Pool<S> pool, String version, boolean allowDowngrade) {
    VersionRules.checkSkew(context, draft, version);
    if (!allowDowngrade) {
      VersionRules.checkNoDowngrade(draft, pool, version);
    }
  }

  private void changeTemplate(Draft draft, Pool<S> pool, TemplateChange change) {
    if (change.delegatedWork().isPresent()) {
      new Delegation<>(context).draft(draft, change, pool.pending().isPresent());
      return;
    }
    if (Delegation.isForced(context.request())) {
      throw new NodepoolException(
          NodepoolException.Code.UNSUPPORTED,
          "force does not apply to pool "
              + context.name()
              + ", which this library drains; see DrainOptions.disableEviction");
    }
    draft.add(change.steps());
    if (change.inPlaceWork().isPresent()) {
      new InPlaceRollout<>(context, change.inPlaceWork().get())
          .draft(draft, pool, change.outdated());
      return;
    }
    Set<String> outdated = ids(change.outdated());
    List<PoolNode> going =
        pool.nodes().stream()
            .filter(node -> node.surplus() || outdated.contains(node.id()))
            .toList();
    addRollout(draft, pool, going, node -> node.surplus() || !node.upToDate());
  }

  private void replace(Draft draft, Pool<S> pool, Supplier<List<PoolNode>> choice) {
    Set<String> ids = chosenIds != null ? chosenIds : ids(choice.get());
    chosenIds = ids;
    Predicate<PoolNode> goes = node -> ids.contains(node.id());
    addRollout(draft, pool, pool.nodes().stream().filter(goes).toList(), goes);
  }

  private List<PoolNode> allNotYetReplaced(Draft draft, Pool<S> pool) {
    if (Draft.registered(pool.nodes()).stream().noneMatch(Marks::isWitness)) {
      return pool.nodes();
    }
    draft.warn("this finishes an earlier replacement; the nodes that it has already replaced stay");
    return pool.nodes().stream()
        .filter(node -> node.surplus() || Marks.isChosen(node, Marks.Purpose.REPLACEMENT))
        .toList();
  }

  private void addRollout(
      Draft draft, Pool<S> pool, List<PoolNode> going, Predicate<PoolNode> goes) {
    Rollout<S> rollout = new Rollout<>(context, goes);
    if (going.isEmpty()) {
      // The last batch of an earlier call may have gone without its replacements being confirmed.
      if (rollout.hasLooseEnds(pool)) {
        draft.addAttended(
            "Check the pool's health and clear the marks of an earlier replacement", rollout::run);
      }
      return;
    }
    Pace pace = rollout.pace(pool);
    context.requireAccess("check the health of new nodes");
    List<PoolNode> ordered = Pace.inTurnOrder(going);
    List<List<ClusterNode>> batches = pace.batches(ordered);
    Removal.note(context, draft, ordered);
    context
        .drainRules(PodRules.Aim.REMOVAL)
        .ifPresent(
            rules ->
                draft.evacuates(
                    new Draft.Evacuation(
                        context.forecast(rules, Draft.registered(going)), batches, pace.surge())));
    draft.addAttended(
        String.format(
            Locale.ROOT,
            "Replace %s in %s, one node first (max surge %d, max unavailable %d), checking health"
                + " between them",
            Text.count(going.size(), "node"),
            batches.size() == 1 ? "1 batch" : batches.size() + " batches",
            pace.surge(),
            pace.unavailable()),
        rollout::run);
  }

  private static Set<String> ids(List<PoolNode> nodes) {
    return nodes.stream().map(PoolNode::id).collect(toSet());
  }
}
