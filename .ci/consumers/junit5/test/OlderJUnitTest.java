import static io.nodepools.testkit.FakeClusterAssert.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.*;
import io.nodepools.testkit.*;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

class OlderJUnitTest extends NodepoolContract<FakeSpec> {
  private final FakeCluster cluster = FakeCluster.create();
  private final Nodepools<FakeSpec> pools = cluster.nodepools();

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
      super(OlderJUnitTest.this);
    }
  }

  @Nested
  @ExtendWith({FakeClusterExtension.class, LocalControlPlaneExtension.class})
  class Extensions {
    @Test
    void giveBothClusters(FakeCluster fake, LocalControlPlane plane) {
      fake.nodepools().create(NodepoolOptions.builder("web", spec()).size(Size.of(2)).build());

      assertThat(fake).hasReadyNodes("web", 2).hasCordonedNodes().hasNoLeftovers();
      assertThatThrownBy(() -> assertThat(fake).hasNoPool("web")).isInstanceOf(AssertionError.class);
      Assertions.assertThat(plane.kubectl("get", "namespaces")).contains("kube-system");
    }
  }
}
