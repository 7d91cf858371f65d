package io.nodepools.custom;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.LinkedHashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PhaseTest {
  @TempDir Path directory;

  @Test
  void namesTheChangeThatIsUnderWay() {
    FakeSite site = new FakeSite(directory);
    Set<ClusterStatus.Phase> seen = new LinkedHashSet<>();
    site.afterSave = () -> seen.add(site.status().phase());

    site.given(FakeSite.spec("w1"));
    site.given(FakeSite.spec("w1", "w2"));
    site.given(FakeSite.spec("w1"));
    site.given(FakeSite.spec("w1").kubernetesVersion("1.34.3"));
    site.cluster.terminate("prod");

    assertThat(seen)
        .containsExactly(
            ClusterStatus.Phase.PROVISIONING,
            ClusterStatus.Phase.PROVISIONED,
            ClusterStatus.Phase.SCALING_UP,
            ClusterStatus.Phase.SCALING_DOWN,
            ClusterStatus.Phase.UPGRADING,
            ClusterStatus.Phase.TERMINATING);
  }
}
