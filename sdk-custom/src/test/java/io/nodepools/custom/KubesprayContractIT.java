package io.nodepools.custom;

import io.nodepools.Cluster;
import io.nodepools.Nodepools;
import io.nodepools.custom.fixtures.Lab;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * The contract over real Ansible and SSH. It takes minutes, so it runs with {@code -Dslow=true}.
 */
@EnabledIfSystemProperty(named = "slow", matches = "true")
class KubesprayContractIT extends NodepoolContract<KubespraySpec> {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  private static Lab lab;
  private static KubeCluster connection;
  private static Nodepools<KubespraySpec> pools;

  @BeforeAll
  static void install(@TempDir Path state) {
    lab = Lab.on(PLANE.get());
    KubesprayCluster cluster =
        KubesprayCluster.builder("contract").runner(lab.localRunner()).stateIn(state).build();
    cluster.reconcile(
        lab.spec()
            .kubernetesVersion("1.34")
            .machines(Stream.of("cp1", "w1", "w2", "w3", "w4", "w5").map(lab::machine).toList())
            .controlPlane(List.of("cp1"))
            .build());
    connection = cluster.connect();
    pools = cluster.nodepools();
  }

  @AfterAll
  static void close() {
    if (pools != null) {
      pools.close();
      connection.close();
      lab.close();
    }
  }

  @Override
  protected Nodepools<KubespraySpec> pools() {
    return pools;
  }

  @Override
  protected Cluster cluster() {
    return connection;
  }

  @Override
  protected Workloads workloads() {
    return Workloads.on(connection);
  }

  @Override
  protected KubespraySpec spec() {
    return KubespraySpec.builder()
        .kubernetesVersion("1.33")
        .machines(List.of("w1", "w2", "w3"))
        .build();
  }

  @Override
  protected KubespraySpec otherSpec() {
    return spec().toBuilder().machines(List.of("w4", "w5")).build();
  }
}
