package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of labels, taints and a new spec. */
abstract class UpdateCases<S> extends ContractFixture<S> {
  UpdateCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void setsAndRemovesLabelsAndTaintsOnRunningAndLaterNodes() {
    provision(
        options(Size.of(1))
            .putLabel("old", "x")
            .putLabel("kept", "y")
            .addTaint(Taint.parse("old:NoSchedule"))
            .build());
    UpdateOptions update =
        UpdateOptions.builder()
            .putLabel("new", "007")
            .addRemovedLabel("old")
            .addTaint(TAINT)
            .addRemovedTaint("old")
            .build();
    if (refused(Capability.UPDATE, Change.update(pool, update))) {
      return;
    }
    pools().update(pool, update);
    if (pools().capabilities().contains(Capability.SCALE)) {
      pools().scale(pool, 2);
    }

    assertThat(summary().taints()).containsExactly(TAINT);
    for (ClusterNode node : nodes()) {
      assertThat(node.labels())
          .containsEntry("new", "007")
          .containsEntry("kept", "y")
          .doesNotContainKey("old");
      assertThat(node.taints()).contains(TAINT).extracting(Taint::key).doesNotContain("old");
    }
    assertThat(pools().update(pool, update).changed()).isFalse();
  }

  @Test
  void drainsBeforeAddingANoExecuteTaint() {
    given(Size.of(1));
    UpdateOptions update =
        UpdateOptions.builder().addTaint(Taint.parse("quarantine:NoExecute")).build();
    if (refused(Capability.UPDATE, Change.update(pool, update))) {
      return;
    }
    deploy(workload());
    assertThat(pools().update(pool, update).evictedPods()).hasSize(1);
    assertInService(1);
  }

  @Test
  void replacesTheNodesThatANewSpecOutdates() {
    given(Size.of(1));
    assertRolls(Capability.UPDATE_SPEC, Change.updateSpec(pool, otherSpec()), names());
  }
}
