package io.nodepools.testkit;

import io.nodepools.spi.UpgradeStyle;

/** A backend that upgrades machines where they are. */
class InPlaceContractTest extends FakeContractTest {
  @Override
  UpgradeStyle style() {
    return UpgradeStyle.IN_PLACE;
  }
}
