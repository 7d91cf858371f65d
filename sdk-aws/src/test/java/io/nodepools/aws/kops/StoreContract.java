package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.CLUSTER;
import static io.nodepools.aws.kops.Samples.authority;
import static io.nodepools.aws.kops.Samples.cluster;
import static io.nodepools.aws.kops.Samples.failure;
import static io.nodepools.aws.kops.Samples.group;
import static io.nodepools.aws.kops.Samples.sshKey;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException.Code;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a store does with documents, wherever it is kept. */
abstract class StoreContract extends SecretsContract {
  static final String NODES = CLUSTER + "/instancegroup/nodes";
  static final String HANDWRITTEN =
      """
      # A comment, the older API version, and fields that this library has no method for.
      apiVersion: kops/v1alpha2
      kind: InstanceGroup
      metadata: {name: nodes, creationTimestamp: "2020-02-03T04:05:06Z", generation: 4}
      spec:
        role: Node
        minSize: 1
        maxSize: 3
        nodeLabels: {release: 1.10, agent: "007", empty: ""}
        fromTheFuture: {ratio: 0.25, big: 9007199254740993, flags: [true, "true", null], empty: {}}
        additionalUserData:
        - content: |
            #!/bin/sh
            echo 'grüß: {{ dich }}'
      """;

  @Test
  void writesKopssLayoutAndNothingElse() {
    store.createInstanceGroup(
        CLUSTER,
        group("nodes", 2).putMetadataLabel("team", "a").putAnnotation("note", "x: y").build());
    store.updateSecrets(CLUSTER, authority("EC"));
    store.updateSecrets(
        CLUSTER, ClusterSecrets.builder().adminSshKey(sshKey(0)).dockerConfig("{}").build());

    assertThat(files().keySet().stream().map(key -> key.substring(CLUSTER.length())))
        .containsExactly(
            "/config",
            "/instancegroup/nodes",
            "/pki/private/kubernetes-ca/keyset.yaml",
            "/pki/ssh/public/admin/3d5238ceff94f5d781a4a4f92b4ffea0",
            "/secrets/dockerconfig");
    assertThat(files().get(CLUSTER + "/secrets/dockerconfig")).isEqualTo("{\"Data\":\"e30=\"}");
    assertThat(files().get(NODES).replaceFirst("20[-0-9T:]+Z", "NOW"))
        .isEqualTo(
            """
            apiVersion: kops.k8s.io/v1alpha2
            kind: InstanceGroup
            metadata:
              annotations:
                note: "x: y"
              creationTimestamp: "NOW"
              labels:
                kops.k8s.io/cluster: prod.example.test
                team: a
              name: nodes
            spec:
              image: example/image
              machineType: m5.large
              maxSize: 2
              minSize: 2
              role: Node
              subnets:
              - a
            """);
    assertThat(store.getInstanceGroup(CLUSTER, "nodes").metadataLabels())
        .isEqualTo(Map.of("team", "a"));
    assertThat(store.getCluster(CLUSTER).configBase()).contains(root() + "/" + CLUSTER);
    assertThat(store.listClusters().requireAll())
        .extracting(KopsCluster::name)
        .containsExactly(CLUSTER);
  }

  @Test
  void aChangeKeepsEveryOtherFieldAndCountsTheGeneration() {
    put(NODES, HANDWRITTEN);
    InstanceGroup read = store.getInstanceGroup(CLUSTER, "nodes");

    InstanceGroup written = store.updateInstanceGroup(CLUSTER, read.toBuilder().maxSize(9).build());

    InstanceGroup again = store.getInstanceGroup(CLUSTER, "nodes");
    assertThat(again).isEqualTo(written);
    assertThat(again.revision()).isEqualTo(written.revision()).isNotEqualTo(read.revision());
    assertThat(again.maxSize()).hasValue(9);
    assertThat(again.spec()).isEqualTo(read.spec());
    assertThat(again.createdAt()).contains(Instant.parse("2020-02-03T04:05:06Z"));
    assertThat(again.nodeLabels())
        .isEqualTo(Map.of("release", "1.10", "agent", "007", "empty", ""));
    assertThat(again.spec().field("fromTheFuture.big")).contains(9007199254740993L);
    assertThat(again.spec().field("fromTheFuture.flags"))
        .contains(Arrays.asList(true, "true", null));
    assertThat(files().get(NODES))
        .contains("generation: 5", "ratio: 0.25", "empty: {}", "grüß: {{ dich }}");
  }

  @Test
  void writingWhatIsStoredChangesNothing() {
    put(NODES, HANDWRITTEN);
    ClusterSecrets secrets = authority("EC");
    store.updateSecrets(CLUSTER, secrets);
    Map<String, String> before = files();

    store.updateInstanceGroup(
        CLUSTER, store.getInstanceGroup(CLUSTER, "nodes").toBuilder().build());
    store.updateCluster(store.getCluster(CLUSTER));
    store.createCluster(cluster(CLUSTER).build());

    assertThat(store.updateSecrets(CLUSTER, secrets).changed()).isFalse();
    assertThat(
            store
                .importManifest(KopsManifest.parse(store.exportManifest(CLUSTER).toYaml()))
                .changed())
        .isFalse();
    assertThat(files()).isEqualTo(before);
  }

  @Test
  void aStaleRevisionAndADifferentCreateAreConflicts() {
    InstanceGroup first = store.createInstanceGroup(CLUSTER, group("nodes", 2).build());
    store.updateInstanceGroup(CLUSTER, first.toBuilder().maxSize(5).build());

    refusedUnwritten(
        Code.CONFLICT,
        () -> store.updateInstanceGroup(CLUSTER, first.toBuilder().maxSize(7).build()));
    refusedUnwritten(
        Code.CONFLICT, () -> store.createInstanceGroup(CLUSTER, group("nodes", 2).build()));
    refusedUnwritten(
        Code.CONFLICT,
        () -> store.createCluster(cluster(CLUSTER).kubernetesVersion("1.33.0").build()));
    assertThat(
            store
                .updateInstanceGroup(
                    CLUSTER, first.toBuilder().maxSize(7).withoutRevision().build())
                .maxSize())
        .hasValue(7);
  }

  @Test
  void whatIsAbsentIsNotFoundAndItsDeletionSucceeds() {
    refusedUnwritten(Code.NOT_FOUND, () -> store.getInstanceGroup(CLUSTER, "nodes"));
    refusedUnwritten(
        Code.NOT_FOUND, () -> store.updateInstanceGroup(CLUSTER, group("nodes", 1).build()));
    refusedUnwritten(
        Code.NOT_FOUND, () -> store.createInstanceGroup("other.test", group("nodes", 1).build()));
    refusedUnwritten(Code.NOT_FOUND, () -> store.listInstanceGroups("other.test"));
    store.createInstanceGroup(CLUSTER, group("nodes", 1).build());

    store.deleteInstanceGroup(CLUSTER, "nodes");
    store.deleteInstanceGroup(CLUSTER, "nodes");

    assertThat(store.findInstanceGroup(CLUSTER, "nodes")).isEmpty();
    assertThat(store.deleteClusterState("other.test").changed()).isFalse();
  }

  @Test
  void namesThatLeaveTheirFolderAreRefused() {
    for (String name : List.of("../config", "a/b", "..", "", "--yes", "a\\b")) {
      refusedUnwritten(Code.INVALID_ARGUMENT, () -> store.deleteInstanceGroup(CLUSTER, name));
      refusedUnwritten(Code.INVALID_ARGUMENT, () -> store.getInstanceGroup(name, "nodes"));
      refusedUnwritten(Code.INVALID_ARGUMENT, () -> store.deleteClusterState(name));
    }
  }

  @Test
  void etcdCannotLoseAClusterOrAMembersGroup() {
    store.createInstanceGroup(CLUSTER, group("control-a", KopsSpec.Role.CONTROL_PLANE, 1).build());
    KopsCluster renamed =
        store.getCluster(CLUSTER).toBuilder()
            .removeField("etcdClusters")
            .addEtcdCluster("other", List.of("control-a"))
            .build();

    assertThat(refusedUnwritten(Code.INVALID_ARGUMENT, () -> store.updateCluster(renamed)))
        .hasMessageContaining("cannot be removed");
    refusedUnwritten(Code.BLOCKED, () -> store.deleteInstanceGroup(CLUSTER, "control-a"));
  }

  @Test
  void anUnreadableFileIsNamedAndHidesNoOther() {
    store.createInstanceGroup(CLUSTER, group("good", 1).build());
    put(CLUSTER + "/instancegroup/broken", "spec: [unclosed");
    put(CLUSTER + "/instancegroup/nodes.bak", HANDWRITTEN);

    Listing<InstanceGroup> listing = store.listInstanceGroups(CLUSTER);

    assertThat(listing.items()).extracting(InstanceGroup::name).containsExactly("good");
    assertThat(listing.unreadable()).containsOnlyKeys("broken", "nodes.bak");
    assertThat(listing.unreadable().get("broken"))
        .contains(root() + "/" + CLUSTER + "/instancegroup/broken", "line 1");
    assertThat(failure(Code.CONFIGURATION, () -> store.exportManifest(CLUSTER)))
        .hasMessageContaining("broken");
  }

  @Test
  void oneBadDocumentRefusesTheWholeImport() {
    String manifest =
        cluster("new.test").build().toYaml()
            + "---\n"
            + HANDWRITTEN
            + "---\n"
            + HANDWRITTEN.replace("name: nodes", "name: bad");

    for (String bad : List.of("maxSize: 0", "maxSize: 3\n  taints: ['a=b:Sometimes']")) {
      int last = manifest.lastIndexOf("maxSize: 3");
      KopsManifest spoilt =
          KopsManifest.parse(
              manifest.substring(0, last) + bad + manifest.substring(last + "maxSize: 3".length()));
      assertThat(refusedUnwritten(Code.INVALID_ARGUMENT, () -> store.importManifest(spoilt)))
          .hasMessageContaining("instance group bad");
    }
  }

  @Test
  void anImportStoresTheSshKeyAndAdditionalObjects() {
    String scheduler =
"""
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
parallelism: 4
""";
    String credential =
        "apiVersion: kops.k8s.io/v1alpha2\n"
            + "kind: SSHCredential\n"
            + "metadata: {name: admin}\n"
            + "spec: {publicKey: "
            + sshKey(3)
            + "}\n";

    store.importManifest(
        KopsManifest.parse(
            String.join("---\n", cluster("new.test").build().toYaml(), credential, scheduler)));

    assertThat(store.getSecrets("new.test").adminSshKey()).contains(sshKey(3));
    assertThat(files().get("new.test/clusteraddons/default")).isEqualTo(scheduler);
    assertThat(store.exportManifest("new.test").toYaml()).endsWith(scheduler);
  }

  @Test
  void deletionTakesAllThatKopsKnowsAndNothingOfANeighbour() {
    store.createCluster(cluster(CLUSTER + ".two").build());
    store.createInstanceGroup(CLUSTER, group("nodes", 1).build());
    store.updateSecrets(CLUSTER, authority("EC"));
    List.of(
            "kops-version.txt",
            "cluster-completed.spec",
            "backups/etcd/main/x",
            "igconfig/node/nodes/nodeupconfig.yaml")
        .forEach(key -> put(CLUSTER + "/" + key, "x"));

    store.deleteClusterState(CLUSTER);

    assertThat(files()).containsOnlyKeys(CLUSTER + ".two/config");
  }

  @Test
  void deletionIsRefusedForAnUnknownFile() {
    put(CLUSTER + "/notes.txt", "mine");
    assertThat(refusedUnwritten(Code.BLOCKED, () -> store.deleteClusterState(CLUSTER)))
        .hasMessageContaining("notes.txt");
  }

  @Test
  void aConfigBaseElsewhereIsNeitherDeletedNorWrittenTo() {
    store.createCluster(cluster("other.test").build());
    for (String base :
        List.of(
            "s3://the-real-bucket/" + CLUSTER,
            root() + "-original/" + CLUSTER,
            root() + "/../" + CLUSTER,
            root(),
            root() + "/other.test")) {
      put(CLUSTER + "/config", cluster(CLUSTER).configBase(base).build().toYaml());
      assertThat(refusedUnwritten(Code.BLOCKED, () -> store.deleteClusterState(CLUSTER)))
          .hasMessageContaining("configBase");
    }
    assertThat(refusedUnwritten(Code.BLOCKED, () -> store.deleteClusterState("other.test")))
        .hasMessageContaining("shares");

    store.updateCluster(cluster(CLUSTER).configBase("s3://the-real-bucket/" + CLUSTER).build());
    refusedUnwritten(
        Code.CONFIGURATION,
        () -> store.updateSecrets(CLUSTER, ClusterSecrets.builder().dockerConfig("{}").build()));
  }
}
