package io.nodepools.testkit;

import io.nodepools.Capability;
import io.nodepools.Nodepools;
import io.nodepools.spi.UpgradeStyle;
import java.util.EnumSet;
import java.util.Set;
import org.junit.jupiter.api.Nested;

class FakeContractTest extends NodepoolContract<FakeSpec> {
  private final FakeCluster cluster = FakeCluster.create();
  private final Nodepools<FakeSpec> pools =
      cluster.nodepools(FakeSpec.backend(capabilities(), style()));

  UpgradeStyle style() {
    return UpgradeStyle.REPLACE;
  }

  Set<Capability> capabilities() {
    return EnumSet.allOf(Capability.class);
  }

  @Override
  protected Nodepools<FakeSpec> pools() {
    return pools;
  }

  @Override
  protected FakeCluster cluster() {
    return cluster;
  }

  @Override
  protected Workloads workloads() {
    return cluster.workloads();
  }

  @Override
  protected FakeSpec spec() {
    return FakeSpec.builder().kubernetesVersion("1.33").build();
  }

  @Override
  protected FakeSpec otherSpec() {
    return FakeSpec.builder().kubernetesVersion("1.33").cpu(4).build();
  }

  @Nested
  class Autoscaling extends AutoscalerContract<FakeSpec> {
    Autoscaling() {
      super(FakeContractTest.this);
    }
  }
}
