package io.nodepools.custom.internal.cluster;

import io.nodepools.Capability;
import io.nodepools.custom.KubespraySpec;
import io.nodepools.custom.internal.SpecRules;
import io.nodepools.spi.Backend;
import io.nodepools.spi.NodeShape;
import io.nodepools.spi.UpgradeStyle;
import java.util.EnumSet;
import java.util.Set;

/** The abilities and rules of worker pools. Machines are not made to order, so none can surge. */
public final class KubesprayBackend implements Backend<KubespraySpec> {
  @Override
  public String name() {
    return "kubespray";
  }

  @Override
  public Set<Capability> capabilities() {
    return EnumSet.of(
        Capability.CREATE,
        Capability.UPDATE,
        Capability.UPDATE_SPEC,
        Capability.SCALE,
        Capability.UPGRADE,
        Capability.DELETE);
  }

  @Override
  public UpgradeStyle upgradeStyle(KubespraySpec spec) {
    return UpgradeStyle.IN_PLACE;
  }

  @Override
  public NodeShape shape(KubespraySpec spec) {
    // The hardware is not known, only the kubelet's usual limit.
    return NodeShape.builder()
        .putAllocatable("pods", 110)
        .kubernetesVersion(spec.kubernetesVersion())
        .machineType("own machines")
        .build();
  }

  @Override
  public void checkName(String name) {
    SpecRules.checkPoolName(name);
  }
}
