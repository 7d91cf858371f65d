package io.nodepools.aws.kops;

import io.nodepools.Cluster;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.testkit.AutoscalerContract;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class KopsContractIT extends NodepoolContract<KopsSpec> {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  private static Lab lab;
  private static Nodepools<KopsSpec> pools;

  @BeforeAll
  static void openTheLab(@TempDir Path directory) {
    lab = new Lab(directory, PLANE.get().connect());
    pools = lab.pools();
  }

  @AfterAll
  static void closeTheLab() {
    if (lab != null) {
      pools.close();
      lab.close();
      lab.cluster.close();
    }
  }

  /**
   * kops has one version for a cluster, so a pool is behind when the cluster's was raised after it.
   */
  @Override
  protected void provision(NodepoolOptions<KopsSpec> options) {
    lab.setVersion("1.33.5");
    pools.create(options);
    lab.setVersion("1.34.3");
  }

  @Nested
  class Autoscaling extends AutoscalerContract<KopsSpec> {
    Autoscaling() {
      super(KopsContractIT.this);
    }
  }

  @Override
  protected Nodepools<KopsSpec> pools() {
    return pools;
  }

  @Override
  protected Cluster cluster() {
    return lab.cluster;
  }

  @Override
  protected Workloads workloads() {
    return Workloads.on(lab.cluster);
  }

  @Override
  protected KopsSpec spec() {
    return Samples.spec().build();
  }

  @Override
  protected KopsSpec otherSpec() {
    return Samples.spec().machineType("m5.xlarge").build();
  }
}
