package io.nodepools.examples;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Size;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.EksDetails;
import io.nodepools.aws.eks.EksNodepools;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.kops.InstanceGroup;
import io.nodepools.aws.kops.KopsDetails;
import io.nodepools.aws.kops.KopsNodepools;
import io.nodepools.aws.kops.KopsSpec;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.virtual.VirtualDetails;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

/** Automation that reads a backend's details can be tested on the fake too. */
class DetailsOnTheFakeTest {
  private final FakeCluster cluster = FakeCluster.create();

  @Test
  void aManagedGroupGivesItsSpecAndASelfManagedOneDoesNot() {
    Nodepools<EksSpec> pools = cluster.nodepools(EksNodepools.backend());
    EksSpec managed = EksSpec.managed().addInstanceType("m6i.large").build();
    pools.create(NodepoolOptions.builder("web", managed).build());
    pools.create(NodepoolOptions.builder("batch", EksSpec.selfManaged().build()).build());

    assertThat(pools.list())
        .map(pool -> pool.details(EksDetails.class).orElseThrow())
        .extracting(EksDetails::kind, EksDetails::spec)
        .containsExactly(
            tuple(EksSpec.Kind.SELF_MANAGED, Optional.empty()),
            tuple(EksSpec.Kind.MANAGED, Optional.of(managed)));
  }

  @Test
  void aKopsPoolGivesItsInstanceGroupAsItIsNow() {
    Nodepools<KopsSpec> pools = cluster.nodepools(KopsNodepools.backend());
    KopsSpec spec = KopsSpec.builder().machineType("m6i.large").build();
    pools.create(
        NodepoolOptions.builder("web", spec)
            .size(Size.of(1, 2, 3))
            .putLabel("tier", "web")
            .build());
    pools.scale("web", Size.of(2, 2, 9));

    InstanceGroup group = pools.get("web").details(KopsDetails.class).orElseThrow().instanceGroup();

    assertThat(group.spec()).isEqualTo(spec);
    assertThat(group.maxSize()).hasValue(9);
    assertThat(group.nodeLabels()).isEqualTo(Map.of("tier", "web"));
  }

  @Test
  void aVirtualPoolGivesItsNewSpec() {
    Nodepools<VirtualSpec> pools = cluster.nodepools(VirtualNodepools.backend());
    pools.create(NodepoolOptions.builder("web", VirtualSpec.defaults()).size(Size.of(1)).build());
    pools.updateSpec("web", VirtualSpec.builder().cpu(2).build());

    assertThat(pools.get("web").details(VirtualDetails.class).orElseThrow().spec().cpu())
        .isEqualTo(2);
  }

  @Test
  void detailsFollowAnUpgradeAndASpecWithoutAVersionKeepsThePools() {
    Nodepools<EksSpec> pools = cluster.nodepools(EksNodepools.backend());
    pools.create(
        NodepoolOptions.builder("web", EksSpec.managed().kubernetesVersion("1.33").build())
            .build());

    pools.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.34").build());
    EksSpec live = pools.get("web").details(EksDetails.class).orElseThrow().spec().orElseThrow();

    assertThat(live.kubernetesVersion()).contains("1.34");
    assertThat(pools.updateSpec("web", live).removedNodes()).isEmpty();
    pools.updateSpec("web", EksSpec.managed().maxPods(50).build());
    assertThat(pools.get("web").kubernetesVersion()).contains("1.34");
  }
}
