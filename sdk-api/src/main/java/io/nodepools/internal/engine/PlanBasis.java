package io.nodepools.internal.engine;

import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.UpdateOptions;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.spi.Pool;
import java.util.Optional;
import java.util.Set;

/** The facts about a pool that a plan rests on. Each may be as it was, or as the plan leaves it. */
final class PlanBasis<S> {
  private record Facts<S>(Summary summary, S spec) {}

  private final Request<S> request;
  private final Optional<Facts<S>> before;
  private final Optional<Size> targetSize;

  PlanBasis(Request<S> request, Optional<Pool<S>> pool, Draft draft) {
    this.request = request;
    this.before = pool.map(found -> new Facts<>(found.summary(), found.spec()));
    this.targetSize = draft.targetSize();
  }

  Request<S> request() {
    return request;
  }

  /** Says what somebody else has changed since the plan was made. */
  Optional<String> foreignChange(Optional<Pool<S>> pool, Draft fresh) {
    Goal<S> goal = request.goal();
    if (before.isEmpty()) {
      return unless(
          pool.isEmpty() || goal instanceof Goal.Create, "the pool has since been created");
    }
    if (pool.isEmpty()) {
      return unless(goal instanceof Goal.Delete, "the pool has since been deleted");
    }
    Summary was = before.get().summary();
    Summary now = pool.get().summary();
    return unless(was.createdAt().equals(now.createdAt()), "the pool was deleted and created again")
        .or(
            () ->
                unless(
                    sizeHolds(was, pool.get(), fresh),
                    "its size went from " + was.size() + " to " + now.size()))
        .or(() -> unless(labelsAndTaintsHold(was, now), "its labels or taints have changed"))
        .or(
            () ->
                unless(templateHolds(before.get(), pool.get()), "its spec or version has changed"));
  }

  private boolean sizeHolds(Summary was, Pool<S> pool, Draft fresh) {
    Size now = pool.summary().size();
    if (now.equals(was.size()) || targetSize.equals(Optional.of(now))) {
      return true;
    }
    // Nodes may go one by one, but only once all of them have been marked.
    Set<String> going = Set.copyOf(fresh.removed());
    return now.desired() < was.size().desired()
        && targetSize.filter(target -> target.desired() <= now.desired()).isPresent()
        && fresh.targetSize().equals(targetSize)
        && Draft.registered(pool.nodes()).stream()
            .allMatch(
                node ->
                    !going.contains(node.name()) || Marks.isChosen(node, Marks.Purpose.REMOVAL));
  }

  private boolean labelsAndTaintsHold(Summary was, Summary now) {
    UpdateOptions own =
        request.goal() instanceof Goal.Update<S> update
            ? update.options()
            : UpdateOptions.builder().build();
    return own.applyToLabels(was.labels()).equals(own.applyToLabels(now.labels()))
        && Set.copyOf(own.applyToTaints(was.taints()))
            .equals(Set.copyOf(own.applyToTaints(now.taints())));
  }

  private boolean templateHolds(Facts<S> was, Pool<S> now) {
    Optional<String> oldVersion = was.summary().kubernetesVersion();
    Optional<String> version = now.summary().kubernetesVersion();
    if (request.goal() instanceof Goal.UpdateSpec<S> update && now.matches(update.spec())) {
      return true;
    }
    if (request.goal() instanceof Goal.Upgrade<S> upgrade && !version.equals(oldVersion)) {
      Optional<String> wanted = upgrade.options().kubernetesVersion();
      return wanted.isPresent() && version.equals(KubernetesVersion.afterUpgrade(version, wanted));
    }
    return version.equals(oldVersion) && was.spec().equals(now.spec());
  }

  private static Optional<String> unless(boolean holds, String why) {
    return holds ? Optional.empty() : Optional.of(why);
  }
}
