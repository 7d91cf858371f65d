package io.nodepools.custom;

import io.nodepools.Nodepools;
import io.nodepools.testkit.AutoscalerContract;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.io.TempDir;

class KubesprayContractTest extends NodepoolContract<KubespraySpec> {
  private FakeSite site;
  private Nodepools<KubespraySpec> pools;

  @Nested
  class Autoscaling extends AutoscalerContract<KubespraySpec> {
    Autoscaling() {
      super(KubesprayContractTest.this);
    }

    @Override
    protected boolean knowsMachinesBeforeTheyRun() {
      return false;
    }
  }

  @BeforeEach
  void install(@TempDir(factory = InMemory.class) Path directory) {
    site = new FakeSite(directory);
    site.given(FakeSite.spec().kubernetesVersion("1.34.3").pools(List.of()));
    pools = site.cluster.nodepools();
  }

  @Override
  protected Nodepools<KubespraySpec> pools() {
    return pools;
  }

  @Override
  protected FakeCluster cluster() {
    return site.nodes;
  }

  @Override
  protected Workloads workloads() {
    return site.nodes.workloads();
  }

  @Override
  protected KubespraySpec spec() {
    return KubespraySpec.builder().kubernetesVersion("1.33").build();
  }

  @Override
  protected KubespraySpec otherSpec() {
    return spec().toBuilder().machines(List.of("w8", "w9")).build();
  }
}
