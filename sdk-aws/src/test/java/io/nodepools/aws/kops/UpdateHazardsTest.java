package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.CLUSTER;
import static io.nodepools.aws.kops.Samples.cluster;
import static io.nodepools.aws.kops.Samples.group;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What an update holds back or warns of, on a cloud whose machines it cannot see. */
class UpdateHazardsTest {
  @TempDir Path directory;
  private ScriptedKops kops;
  private KopsStore store;
  private ClusterUpdater updater;

  @BeforeEach
  void storeACluster() {
    kops = new ScriptedKops(directory);
    store = KopsStore.open(directory.resolve("store").toUri());
    store.createCluster(cluster(CLUSTER).cloudProvider("gce").kubernetesVersion("1.32.4").build());
    store.createInstanceGroup(CLUSTER, group("nodes", 1).build());
    updater = ClusterUpdater.builder(store, CLUSTER).binary(kops.binary()).build();
  }

  @AfterEach
  void close() {
    kops.close();
    store.close();
  }

  @Test
  void nothingIsPrunedWithoutARoll() {
    ClusterUpdateOptions options =
        ClusterUpdateOptions.builder()
            .validate(ClusterValidateOptions.builder().skip(true).build())
            .rollout(ClusterRolloutOptions.builder().skip(true).build())
            .build();

    Result result = updater.update(options).result();

    assertThat(kops.commands()).containsExactly("update cluster --yes --create-kube-config=false");
    assertThat(result.warnings()).anyMatch(warning -> warning.startsWith("nothing is pruned"));
  }

  @ParameterizedTest
  @CsvSource({"1.30.9, true", "1.31.0, false", "1.32.9, false", "1.33.0, true"})
  void thePlanWarnsOfASkippedMinorVersionOrAnOlderOne(String applied, boolean warns)
      throws IOException {
    Files.writeString(
        directory.resolve("store").resolve(CLUSTER).resolve("cluster-completed.spec"),
        cluster(CLUSTER).kubernetesVersion(applied).build().toYaml());

    assertThat(updater.plan(ClusterUpdateOptions.defaults()).warnings())
        .filteredOn(warning -> warning.contains("from " + applied + " to 1.32.4"))
        .hasSize(warns ? 1 : 0);
  }
}
