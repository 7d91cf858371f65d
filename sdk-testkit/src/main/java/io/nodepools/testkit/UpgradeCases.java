package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Capability;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Size;
import io.nodepools.internal.KubernetesVersion;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of upgrades. */
abstract class UpgradeCases<S> extends ContractFixture<S> {
  UpgradeCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void replacesEveryNodeWithinTheBudget() {
    given(Size.of(2));
    if (assertRolls(Capability.UPGRADE, upgradeTo(upgradeVersion()), names())) {
      assertThat(nodes())
          .extracting(ClusterNode::kubeletVersion)
          .allMatch(version -> version.startsWith("v" + upgradeVersion() + "."));
      assertThat(pools().apply(upgradeTo(upgradeVersion())).changed()).isFalse();
    }
  }

  @Test
  void refusesSkewAndDowngrades() {
    given(Size.of(1));
    if (refused(Capability.UPGRADE, upgradeTo(upgradeVersion()))) {
      return;
    }
    int minor = KubernetesVersion.parse(upgradeVersion()).minor();
    assertRefused(
        Code.BLOCKED,
        "newer than the control plane",
        () -> pools().apply(upgradeTo("1." + (minor + 1))));
    assertRefused(
        Code.BLOCKED, "allowDowngrade", () -> pools().apply(upgradeTo("1." + (minor - 2))));
  }
}
