package io.nodepools.virtual;

import io.nodepools.Cluster;
import io.nodepools.Nodepools;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.AutoscalerContract;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.extension.RegisterExtension;

class VirtualContractIT extends NodepoolContract<VirtualSpec> {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  private static KubeCluster cluster;
  private static Nodepools<VirtualSpec> pools;

  @BeforeAll
  static void connect() {
    cluster = PLANE.get().connect();
    pools = VirtualNodepools.builder(cluster).embeddedKubelet().build();
  }

  @AfterAll
  static void disconnect() {
    if (pools != null) {
      pools.close();
      cluster.close();
    }
  }

  @Override
  protected Nodepools<VirtualSpec> pools() {
    return pools;
  }

  @Override
  protected Cluster cluster() {
    return cluster;
  }

  @Override
  protected Workloads workloads() {
    return Workloads.on(cluster);
  }

  @Override
  protected VirtualSpec spec() {
    return VirtualSpec.builder().kubernetesVersion("1.33").build();
  }

  @Override
  protected VirtualSpec otherSpec() {
    return spec().toBuilder().cpu(4).build();
  }

  @Nested
  class Autoscaling extends AutoscalerContract<VirtualSpec> {
    Autoscaling() {
      super(VirtualContractIT.this);
    }
  }
}
