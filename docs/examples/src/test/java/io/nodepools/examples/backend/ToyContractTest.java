package io.nodepools.examples.backend;

import io.nodepools.Cluster;
import io.nodepools.Nodepools;
import io.nodepools.examples.backend.ToyGroup.Image;
import io.nodepools.testkit.AutoscalerContract;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import org.junit.jupiter.api.Nested;

/** Enrols the toy backend in both contracts. */
class ToyContractTest extends NodepoolContract<Image> {
  private final FakeCluster cluster = FakeCluster.create();
  private final Nodepools<Image> pools = ToyDriver.nodepools(cluster);

  @Override
  protected Nodepools<Image> pools() {
    return pools;
  }

  @Override
  protected Cluster cluster() {
    return cluster;
  }

  @Override
  protected Workloads workloads() {
    return cluster.workloads();
  }

  @Override
  protected Image spec() {
    return new Image(8, "1.33");
  }

  @Override
  protected Image otherSpec() {
    return new Image(4, "1.33");
  }

  @Nested
  class Autoscaling extends AutoscalerContract<Image> {
    Autoscaling() {
      super(ToyContractTest.this);
    }
  }
}
