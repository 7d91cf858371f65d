package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of deleting a pool. */
abstract class DeleteCases<S> extends ContractFixture<S> {
  DeleteCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void drainsFirstAndSucceedsAgain() {
    given(Size.of(2));
    if (refused(Capability.DELETE, Change.delete(pool))) {
      return;
    }
    List<String> names = names();
    deploy(workload().replicas(2));

    assertThat(pools().delete(pool).evictedPods()).hasSize(2);
    assertThat(pools().find(pool)).isEmpty();
    assertThat(cluster().nodes(NodeSelection.named(names))).isEmpty();
    assertThat(pools().delete(pool).changed()).isFalse();
  }

  @Test
  void isRefusedByABudgetThatCanNeverAllowItAndCannotDetach() {
    given(Size.of(1));
    if (refused(Capability.DELETE, Change.delete(pool))) {
      return;
    }
    assertRefused(
        Code.UNSUPPORTED,
        "Cannot detach",
        () -> pools().apply(Change.delete(pool), RunOptions.builder().detach(true).build()));
    Workload web = deploy(workload());
    workloads().protect(DisruptionBudget.minAvailable(web, Amount.of(1)));

    assertRefused(
        Code.BLOCKED,
        "pod " + workloads().pods(web).get(0).id() + ", budget " + web.id(),
        () -> pools().delete(pool));
    assertThat(workloads().readyReplicas(web)).isEqualTo(1);
  }
}
