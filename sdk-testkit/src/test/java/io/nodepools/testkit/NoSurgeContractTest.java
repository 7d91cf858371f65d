package io.nodepools.testkit;

import io.nodepools.Capability;
import java.util.EnumSet;
import java.util.Set;

/** A backend that has to end a machine before it can start the next. */
class NoSurgeContractTest extends FakeContractTest {
  @Override
  Set<Capability> capabilities() {
    return EnumSet.complementOf(EnumSet.of(Capability.SURGE));
  }
}
