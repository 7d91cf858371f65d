package io.nodepools.testkit;

import io.nodepools.spi.UpgradeStyle;

/** A backend that drains and replaces nodes itself. */
class DelegatedContractTest extends FakeContractTest {
  @Override
  UpgradeStyle style() {
    return UpgradeStyle.DELEGATED;
  }
}
