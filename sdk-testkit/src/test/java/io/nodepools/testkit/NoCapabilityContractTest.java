package io.nodepools.testkit;

import io.nodepools.Capability;
import io.nodepools.NodepoolOptions;
import java.util.Set;

/** A backend that can only be read and drained, so that every refusal in the contract is met. */
class NoCapabilityContractTest extends FakeContractTest {
  @Override
  Set<Capability> capabilities() {
    return Set.of();
  }

  @Override
  protected void provision(NodepoolOptions<FakeSpec> options) {
    cluster().nodepools().create(options);
  }
}
