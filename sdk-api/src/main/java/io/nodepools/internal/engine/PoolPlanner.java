package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.PoolNode;
import io.nodepools.Summary;
import io.nodepools.Taint;
import io.nodepools.UncordonScope;
import io.nodepools.UpdateOptions;
import io.nodepools.internal.Text;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Turns a goal and a reading of the pool into the steps still to do. It never writes. */
final class PoolPlanner<S> {
  private final PoolContext<S> context;
  private final Scaling<S> scaling;
  private final RolloutPlanner<S> rollouts;

  /** {@code approved} names the nodes that a reviewed plan removes. */
  PoolPlanner(PoolContext<S> context, Set<String> approved) {
    this.context = context;
    this.scaling = new Scaling<>(context, approved);
    this.rollouts = new RolloutPlanner<>(context);
  }

  Draft draft(Optional<Pool<S>> found) {
    Draft draft = new Draft(context.request().title());
    Goal<S> goal = context.request().goal();
    if (goal instanceof Goal.Create<S> create) {
      create(draft, found, create.options());
    } else if (goal instanceof Goal.Delete) {
      delete(draft, found);
    } else {
      change(draft, found.orElseThrow(() -> PoolEngine.notFound(context.name())), goal);
    }
    return draft;
  }

  private void change(Draft draft, Pool<S> pool, Goal<S> goal) {
    if (goal instanceof Goal.Rolling<S> rolling) {
      rollouts.draft(draft, pool, rolling);
    } else if (goal instanceof Goal.Update<S> update) {
      update(draft, pool, update.options());
    } else if (goal instanceof Goal.Scale<S> scale) {
      scaling.scale(draft, pool, scale.desired());
    } else if (goal instanceof Goal.Resize<S> resize) {
      scaling.resize(draft, pool, resize.options());
    } else if (goal instanceof Goal.RemoveNodes<S> remove) {
      scaling.removeNamed(draft, pool, remove.names());
    } else if (goal instanceof Goal.Uncordon<S> uncordon) {
      context.requireAccess("change nodes");
      List<PoolNode> prepared = pool.nodes().stream().filter(Marks::isOutOfBalancers).toList();
      draft.add(prepared.isEmpty() ? List.of() : pool.afterFailedDrain(prepared));
      draft.addRelease(context.marks(), Draft.registered(pool.nodes()), uncordon.scope());
    } else {
      context.requireAccess("drain nodes");
      drainAll(draft, pool, PodRules.Aim.DRAIN);
    }
  }

  private void create(Draft draft, Optional<Pool<S>> found, NodepoolOptions<S> options) {
    Optional<List<Step>> anew = found.flatMap(pool -> pool.recreate(options));
    if (found.isEmpty() || anew.isPresent()) {
      context
          .driver()
          .backend()
          .shape(options.spec())
          .kubernetesVersion()
          .ifPresent(version -> VersionRules.checkSkew(context, draft, version));
      draft.add(anew.orElseGet(() -> context.driver().create(context.run(), options)));
    } else {
      requireIdentical(found.get(), options);
      draft.add(found.get().repair());
    }
    if (draft.hasSteps() || found.flatMap(context::unreadiness).isPresent()) {
      draft.addWait("the pool's nodes are ready", context::unreadiness);
    }
  }

  private void requireIdentical(Pool<S> pool, NodepoolOptions<S> options) {
    Summary summary = pool.summary();
    List<String> differences = new ArrayList<>();
    compare(differences, "size", summary.size(), options.size());
    compare(differences, "labels", summary.labels(), options.labels());
    compare(differences, "taints", Set.copyOf(summary.taints()), Set.copyOf(options.taints()));
    if (!pool.matches(options.spec())) {
      // A spec may hold secrets, so it is not shown.
      differences.add("another spec");
    }
    if (!differences.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "Pool " + options.name() + " already exists, with " + String.join("; ", differences));
    }
  }

  private static void compare(List<String> differences, String field, Object has, Object wanted) {
    if (!has.equals(wanted)) {
      differences.add(field + " " + has + " rather than " + wanted);
    }
  }

  private void update(Draft draft, Pool<S> pool, UpdateOptions options) {
    List<Step> steps = pool.update(options);
    List<Taint> evicting =
        options.taints().stream()
            .filter(taint -> taint.effect() == Taint.Effect.NO_EXECUTE)
            .toList();
    if (!evicting.isEmpty() && !steps.isEmpty()) {
      context.requireAccess("drain nodes before they get a NoExecute taint");
    }
    List<ClusterNode> nodes = Draft.registered(pool.nodes());
    List<ClusterNode> gaining =
        nodes.stream().filter(node -> !node.taints().containsAll(evicting)).toList();
    // A node that was cordoned before this update stays so afterwards, and is therefore not marked.
    List<ClusterNode> reopened =
        new ArrayList<>(
            nodes.stream().filter(node -> Marks.isChosen(node, Marks.Purpose.UPDATE)).toList());
    Optional<PodRules> rules =
        context.drainRules(PodRules.Aim.CHANGE).filter(unused -> !gaining.isEmpty());
    if (rules.isPresent()) {
      List<ClusterNode> open =
          gaining.stream()
              .filter(node -> !node.cordoned() && !Marks.isChosen(node, Marks.Purpose.UPDATE))
              .toList();
      reopened.addAll(open);
      draft.addDrain(
          context.forecast(rules.get(), gaining),
          gaining,
          () -> {
            context.marks().choose(open, Marks.Purpose.UPDATE);
            Drain.exactly(context.port(), context.run(), rules.get(), gaining);
          });
    } else if (!gaining.isEmpty()) {
      draft.warn(
          "the NoExecute taint deletes pods without a drain, so disruption budgets do not hold");
    }
    draft.add(steps);
    if (!reopened.isEmpty()) {
      draft.add("Uncordon " + Draft.describeNodes(reopened), this::reopenAfterUpdate);
    }
  }

  private void reopenAfterUpdate() {
    List<ClusterNode> nodes = Draft.registered(context.read().nodes());
    context
        .marks()
        .release(
            nodes.stream().filter(node -> Marks.isChosen(node, Marks.Purpose.UPDATE)).toList(),
            UncordonScope.OURS);
  }

  private void delete(Draft draft, Optional<Pool<S>> found) {
    if (found.isEmpty()) {
      draft.add(context.driver().clearLeftovers(context.run(), context.name()));
      return;
    }
    Pool<S> pool = found.get();
    drainAll(draft, pool, PodRules.Aim.REMOVAL);
    Removal.add(context, draft, pool, pool.nodes(), Pool::delete);
    draft.addWait(
        "the pool is gone",
        () ->
            context
                .driver()
                .read(context.run(), context.name())
                .map(
                    left ->
                        left.pending().orElse(Text.count(left.nodes().size(), "node") + " left")));
  }

  private void drainAll(Draft draft, Pool<S> pool, PodRules.Aim aim) {
    List<ClusterNode> nodes = Draft.registered(pool.nodes());
    context
        .drainRules(aim)
        .ifPresent(
            rules ->
                draft.addDrain(
                    context.forecast(rules, nodes), nodes, () -> context.drainAll(rules)));
  }
}
