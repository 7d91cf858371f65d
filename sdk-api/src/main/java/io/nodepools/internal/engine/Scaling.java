package io.nodepools.internal.engine;

import static java.util.stream.Collectors.toSet;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.UncordonScope;
import io.nodepools.internal.Text;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Plans changes of size. */
final class Scaling<S> {
  private final PoolContext<S> context;
  private final Set<String> approved;

  Scaling(PoolContext<S> context, Set<String> approved) {
    this.context = context;
    this.approved = approved;
  }

  void scale(Draft draft, Pool<S> pool, int desired) {
    withDesired(draft, pool, desired).ifPresent(size -> resize(draft, pool, size));
  }

  void resize(Draft draft, Pool<S> pool, ScaleOptions options) {
    if (options.min().isEmpty() && options.max().isEmpty()) {
      scale(draft, pool, options.desired().orElseThrow());
      return;
    }
    Size now = pool.summary().size();
    int min = options.min().orElse(now.min());
    int max = options.max().orElse(now.max());
    int desired = options.desired().orElse(Math.max(min, Math.min(max, now.desired())));
    if (min <= desired && desired <= max) {
      boolean bothGiven = options.min().isPresent() && options.max().isPresent();
      if (min == max && !now.isPinned() && !bothGiven) {
        draft.warn(
            "its bounds meet at "
                + min
                + ", which pins the pool: they then move with any later scale");
      }
      resize(draft, pool, Size.of(min, desired, max));
    } else {
      draft.block(
          Blocker.Kind.BOUNDS,
          options + " does not fit the pool's bounds of " + now.min() + " to " + now.max());
    }
  }

  private void resize(Draft draft, Pool<S> pool, Size size) {
    draft.resizesTo(size);
    List<PoolNode> counted = PoolContext.counted(pool);
    int excess = counted.size() - size.desired();
    List<PoolNode> going = List.of();
    if (excess > 0) {
      PodRules rules =
          context
              .drainRules(PodRules.Aim.REMOVAL)
              .orElse(new PodRules(DrainOptions.defaults(), PodRules.Aim.REMOVAL));
      Forecast forecast = context.forecast(rules, Draft.registered(counted));
      going = new ScaleInOrder(counted, approved, forecast, pool.zonesKeptEven()).first(excess);
      releaseAllBut(draft, counted, going);
      remove(draft, pool, going, size, forecast);
    } else {
      releaseAllBut(draft, counted, going);
      draft.add(pool.resize(size));
    }
    List<PoolNode> gone = going;
    if (draft.hasSteps() || context.unreadiness(pool).isPresent()) {
      draft.addWait(
          "the pool has " + Text.count(size.desired(), "ready node"),
          () -> lingering(gone).or(context::unreadiness));
    }
  }

  void removeNamed(Draft draft, Pool<S> pool, List<String> names) {
    List<PoolNode> going = context.named(pool, names, draft);
    int counted = (int) going.stream().filter(node -> !node.surplus()).count();
    removeDownTo(draft, pool, going, Math.max(0, pool.summary().size().desired() - counted));
  }

  void removeDownTo(Draft draft, Pool<S> pool, List<PoolNode> going, int desired) {
    Optional<Size> size = withDesired(draft, pool, desired);
    size.ifPresent(draft::resizesTo);
    if (size.isEmpty() || going.isEmpty()) {
      return;
    }
    Forecast forecast =
        context
            .drainRules(PodRules.Aim.REMOVAL)
            .map(rules -> context.forecast(rules, Draft.registered(going)))
            .orElse(null);
    remove(draft, pool, going, size.get(), forecast);
    draft.addWait("the removed nodes are gone", () -> lingering(going));
  }

  Optional<Size> withDesired(Draft draft, Pool<S> pool, int desired) {
    Size size = pool.summary().size();
    if (size.isPinned()) {
      return Optional.of(Size.of(desired));
    }
    if (desired < size.min() || desired > size.max()) {
      draft.block(
          Blocker.Kind.BOUNDS,
          "size "
              + desired
              + " is outside the pool's bounds of "
              + size.min()
              + " to "
              + size.max());
      return Optional.empty();
    }
    return Optional.of(Size.of(size.min(), desired, size.max()));
  }

  /** Puts back into service the nodes that an abandoned scale-in chose and this one does not. */
  private void releaseAllBut(Draft draft, List<PoolNode> nodes, List<PoolNode> going) {
    Set<String> ids = going.stream().map(PoolNode::id).collect(toSet());
    List<PoolNode> spared =
        nodes.stream()
            .filter(node -> !ids.contains(node.id()) && Marks.isChosen(node, Marks.Purpose.REMOVAL))
            .toList();
    draft.addRelease(context.marks(), Draft.registered(spared), UncordonScope.OURS);
  }

  private void remove(
      Draft draft, Pool<S> pool, List<PoolNode> going, Size size, @Nullable Forecast forecast) {
    List<ClusterNode> nodes = Draft.registered(going);
    if (!nodes.stream().allMatch(node -> Marks.isChosen(node, Marks.Purpose.REMOVAL))) {
      draft.add(
          "Mark " + Draft.describeNodes(nodes) + " for removal",
          () -> context.marks().choose(nodes, Marks.Purpose.REMOVAL));
    }
    if (forecast != null && context.request().drain().isPresent()) {
      draft.addDrain(
          forecast,
          nodes,
          () -> Drain.exactly(context.port(), context.run(), forecast.rules(), nodes));
    }
    Removal.add(
        context,
        draft,
        pool,
        going,
        current -> removalSteps(current, going, size, staying(pool, going)));
  }

  /**
   * Somebody else may have grown the pool during the drain. Setting the size below the machines
   * that stay would have the backend end the difference undrained.
   */
  private List<Step> removalSteps(
      Pool<S> current, List<PoolNode> going, Size size, long stayingAtFirst) {
    long staying = staying(current, going);
    if (staying > size.desired() && staying > stayingAtFirst) {
      throw new NodepoolException(
          NodepoolException.Code.UNAVAILABLE,
          "Pool " + context.name() + " grew during the drain, so the change is planned again");
    }
    return current.remove(Removal.stillIn(current, going), size);
  }

  private static long staying(Pool<?> pool, List<PoolNode> going) {
    return PoolContext.counted(pool).size()
        - Removal.stillIn(pool, going).stream().filter(node -> !node.surplus()).count();
  }

  private Optional<String> lingering(List<PoolNode> going) {
    // A request without a machine may pass its id on to one of those that remain.
    List<PoolNode> removed = going.stream().filter(PoolNode::started).toList();
    if (removed.isEmpty()) {
      return Optional.empty();
    }
    List<String> names =
        Removal.stillIn(context.read(), removed).stream().map(PoolNode::name).toList();
    return names.isEmpty() ? Optional.empty() : Optional.of("still there: " + Text.some(names));
  }
}
