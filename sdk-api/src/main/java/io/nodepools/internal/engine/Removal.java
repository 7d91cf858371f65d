package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.PoolNode;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import java.util.List;
import java.util.Set;
import java.util.function.Function;

/** The steps that end machines. */
final class Removal {
  private Removal() {}

  /**
   * Adds the driver's steps for ending these machines. A drain before them takes time, so after one
   * they are asked for again from a fresh reading.
   */
  static <S> void add(
      PoolContext<S> context,
      Draft draft,
      Pool<S> pool,
      List<PoolNode> going,
      Function<Pool<S>, List<Step>> ending) {
    List<Step> steps = ending.apply(pool);
    boolean drained = draft.evacuation().isPresent();
    note(context, draft, going);
    draft.addDeferred(
        steps,
        () -> {
          context.run().perform(drained ? ending.apply(context.read()) : steps);
          context.run().progress().removed(going);
        });
  }

  /** Lists the machines in the plan. */
  static void note(PoolContext<?> context, Draft draft, List<PoolNode> going) {
    if (context.request().drain().isPresent()
        && going.stream().anyMatch(node -> node.failure().isEmpty())) {
      context.requireAccess("drain the nodes that go");
    }
    draft.removes(going);
    if (context.request().drain().isEmpty()
        && (!Draft.registered(going).isEmpty() || !context.port().hasAccess())) {
      draft.warn("nodes are removed without a drain, so disruption budgets do not hold");
    }
  }

  /** Returns the pool's current view of these machines, less those that are gone. */
  static List<PoolNode> stillIn(Pool<?> pool, List<PoolNode> nodes) {
    Set<String> ids = nodes.stream().map(PoolNode::id).collect(toSet());
    return pool.nodes().stream().filter(node -> ids.contains(node.id())).toList();
  }
}
