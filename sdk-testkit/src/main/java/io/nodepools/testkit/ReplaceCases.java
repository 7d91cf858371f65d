package io.nodepools.testkit;

import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Size;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of replacing nodes. */
abstract class ReplaceCases<S> extends ContractFixture<S> {
  ReplaceCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void replacesEveryNode() {
    given(Size.of(2));
    assertRolls(Capability.REPLACE, Change.replace(pool), names());
  }

  @Test
  void replacesOnlyTheNamedNode() {
    given(Size.of(2));
    List<String> named = names().subList(0, 1);
    assertRolls(Capability.REPLACE, Change.replace(pool, named), named);
  }

  @Test
  void refusesAnotherPoolsNode() {
    given(Size.of(1));
    NodepoolOptions<S> other =
        NodepoolOptions.builder(pool + "-b", spec()).size(Size.of(1)).build();
    removeAfterwards(other.name());
    provision(other);
    Change<S> change = Change.replace(pool, List.of(pools().nodes(other.name()).get(0).name()));
    if (!refused(Capability.REPLACE, change)) {
      assertRefused(Code.INVALID_ARGUMENT, "does not own", () -> pools().apply(change));
    }
  }
}
