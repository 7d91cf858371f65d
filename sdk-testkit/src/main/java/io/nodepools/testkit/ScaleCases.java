package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of scaling a pool and removing nodes. */
abstract class ScaleCases<S> extends ContractFixture<S> {
  ScaleCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void movesAPinnedPoolsBoundsWithIt() {
    given(Size.of(1));
    if (refused(Capability.SCALE, Change.scale(pool, 3))) {
      return;
    }
    for (int size : List.of(3, 0, 1)) {
      pools().scale(pool, size);
      assertThat(summary().size()).isEqualTo(Size.of(size));
      assertInService(size);
    }
    assertThat(pools().scale(pool, 1).changed()).isFalse();
    assertThat(
            pools().plan(Change.scale(pool, ScaleOptions.builder().desired(2).build())).blockers())
        .isEmpty();
  }

  @Test
  void refusesASizeOutsideARangeAndAnUnknownPool() {
    given(Size.of(1, 1, 2));
    if (refused(Capability.SCALE, Change.scale(pool, 2))) {
      return;
    }
    assertThat(pools().plan(Change.scale(pool, 3)).blockers())
        .extracting(Blocker::kind)
        .containsExactly(Blocker.Kind.BOUNDS);
    assertRefused(Code.BLOCKED, "bounds of 1 to 2", () -> pools().scale(pool, 3));
    assertRefused(Code.BLOCKED, "bounds of 1 to 2", () -> pools().removeNodes(pool, names()));
    assertRefused(Code.NOT_FOUND, "no-such-pool", () -> pools().scale("no-such-pool", 1));
    assertRefused(Code.NOT_FOUND, "no-such-pool", () -> pools().get("no-such-pool"));
  }

  @Test
  void keepsTheDesiredCountWhenOnlyABoundChanges() {
    given(Size.of(1, 2, 3));
    Change<S> widen = Change.scale(pool, ScaleOptions.builder().max(5).build());
    if (refused(Capability.SCALE, widen)) {
      return;
    }

    pools().apply(widen);
    assertThat(summary().size()).isEqualTo(Size.of(1, 2, 5));
    assertRefused(
        Code.BLOCKED,
        "bounds of 1 to 5",
        () -> pools().scale(pool, ScaleOptions.builder().min(6).build()));

    Result narrowed = pools().scale(pool, ScaleOptions.builder().max(1).build());
    assertThat(narrowed.removedNodes()).hasSize(1);
    assertThat(narrowed.warnings()).anyMatch(warning -> warning.contains("pins the pool"));
    assertThat(summary().size()).isEqualTo(Size.of(1));
    assertInService(1);
  }

  @Test
  void removesTheEmptyNodeRatherThanTheBusyOne() {
    given(Size.of(2));
    if (refused(Capability.SCALE, Change.scale(pool, 1))) {
      return;
    }
    String busy = names().get(1);
    deploy(workload().putNodeSelector("kubernetes.io/hostname", busy));

    assertThat(pools().scale(pool, 1).evictedPods()).isEmpty();
    assertThat(names()).containsExactly(busy);
  }

  @Test
  void drainsAndRemovesExactlyTheNamedNode() {
    given(Size.of(1));
    List<String> first = names();
    if (refused(Capability.SCALE, Change.removeNodes(pool, first))) {
      return;
    }
    Workload web = deploy(workload().replicas(2));
    workloads().protect(DisruptionBudget.maxUnavailable(web, Amount.of(1)));
    pools().scale(pool, 2);

    Result result = pools().removeNodes(pool, first);

    assertThat(result.removedNodes()).isEqualTo(first);
    assertThat(result.evictedPods()).hasSize(2);
    assertThat(workloads().readyReplicas(web)).isPositive();
    assertThat(cluster().nodes(NodeSelection.named(first))).isEmpty();
    assertInService(1);
    assertThat(pools().removeNodes(pool, first).changed()).isFalse();
  }

  @Test
  void refusesAPlanThatSomebodyElsesChangeHasOvertaken() {
    given(Size.of(1));
    if (refused(Capability.SCALE, Change.scale(pool, 0))) {
      return;
    }
    Plan plan = pools().plan(Change.scale(pool, 0));
    pools().scale(pool, 2);
    assertRefused(Code.STALE_PLAN, "from 1 to 2", () -> pools().apply(plan));
  }
}
