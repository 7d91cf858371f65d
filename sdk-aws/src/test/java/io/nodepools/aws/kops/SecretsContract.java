package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.CLUSTER;
import static io.nodepools.aws.kops.Samples.DOCKER_CONFIG;
import static io.nodepools.aws.kops.Samples.authority;
import static io.nodepools.aws.kops.Samples.cluster;
import static io.nodepools.aws.kops.Samples.refusal;
import static io.nodepools.aws.kops.Samples.sshKey;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import java.util.Base64;
import java.util.Map;
import java.util.SortedMap;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a store does with secrets, wherever it is kept. */
abstract class SecretsContract {
  KopsStore store;

  abstract KopsStore open();

  /** Every file by its key, read past the library. */
  abstract SortedMap<String, String> files();

  /** Writes a file past the library. */
  abstract void put(String key, String content);

  /** The store's root in kops's notation. */
  abstract String root();

  @BeforeEach
  void createTheCluster() {
    store = open();
    store.createCluster(cluster(CLUSTER).build());
  }

  @AfterEach
  void closeTheStore() {
    store.close();
  }

  NodepoolException refusedUnwritten(Code code, Runnable call) {
    Map<String, String> before = files();
    NodepoolException refusal = refusal(code, call::run);
    assertThat(files()).isEqualTo(before);
    return refusal;
  }

  @Test
  void secretsThatAreLeftOutStayAndANewSshKeyReplacesTheOld() {
    ClusterSecrets authority = authority("RSA");
    store.updateSecrets(CLUSTER, authority);
    store.updateSecrets(
        CLUSTER,
        ClusterSecrets.builder().adminSshKey(sshKey(1)).dockerConfig(DOCKER_CONFIG).build());

    store.updateSecrets(
        CLUSTER, ClusterSecrets.builder().adminSshKey("\uFEFF" + sshKey(2) + "\r\n").build());
    store.updateSecrets(CLUSTER, ClusterSecrets.builder().build());
    store.updateCluster(cluster(CLUSTER).putMetadataLabel("a", "b").build());

    ClusterSecrets stored = store.getSecrets(CLUSTER);
    assertThat(stored.adminSshKey()).contains(sshKey(2));
    assertThat(files().keySet()).filteredOn(key -> key.contains("/ssh/")).hasSize(1);
    assertThat(stored.dockerConfig()).contains(DOCKER_CONFIG);
    assertThat(stored.caCertificate()).isEqualTo(authority.caCertificate());
    assertThat(stored.caKey().orElseThrow()).startsWith("-----BEGIN RSA PRIVATE KEY-----");
    assertThat(store.updateSecrets(CLUSTER, stored).changed()).isFalse();
    assertThat(stored)
        .hasToString("ClusterSecrets[adminSshKey, dockerConfig, caCertificate, caKey]");

    store.deleteAdminSshKey(CLUSTER);
    store.deleteDockerConfig(CLUSTER);
    assertThat(store.getSecrets(CLUSTER)).hasToString("ClusterSecrets[caCertificate, caKey]");
  }

  @Test
  void aCopyOfAClusterNeverWritesOverTheOriginalsSecrets() {
    ClusterSecrets others = ClusterSecrets.builder().dockerConfig("{}").build();
    store.updateSecrets(CLUSTER, ClusterSecrets.builder().dockerConfig(DOCKER_CONFIG).build());
    KopsCluster original = store.getCluster(CLUSTER);

    KopsCluster copy = store.createCluster(original.toBuilder().name("copy.test").build(), others);

    assertThat(copy.configBase()).contains(root() + "/copy.test");
    assertThat(store.getSecrets("copy.test").dockerConfig()).contains("{}");
    assertThat(store.getSecrets(CLUSTER).dockerConfig()).contains(DOCKER_CONFIG);

    String renamedByHand = original.toYaml().replace("name: " + CLUSTER, "name: edited.test");
    assertThat(
            refusedUnwritten(
                Code.BLOCKED, () -> store.importManifest(KopsManifest.parse(renamedByHand))))
        .hasMessageContaining("with cluster " + CLUSTER);
    refusedUnwritten(
        Code.BLOCKED,
        () ->
            store.updateCluster(
                copy.toBuilder()
                    .putField("secretStore", root() + "/" + CLUSTER + "/secrets")
                    .build()));
    put("edited.test/config", renamedByHand);
    refusedUnwritten(Code.BLOCKED, () -> store.updateSecrets("edited.test", others));
    refusedUnwritten(Code.BLOCKED, () -> store.deleteDockerConfig("edited.test"));
    refusedUnwritten(Code.BLOCKED, () -> store.deleteAdminSshKey("edited.test"));
  }

  @Test
  void aNewAuthorityKeepsTheOldOneTrustedAndNewCredentialsWarn() {
    ClusterSecrets old = authority("EC");
    ClusterSecrets next = authority("EC");
    assertThat(store.updateSecrets(CLUSTER, old).warnings()).isEmpty();
    assertThat(
            store
                .updateSecrets(CLUSTER, ClusterSecrets.builder().dockerConfig("{}").build())
                .warnings())
        .isEmpty();

    assertThat(store.updateSecrets(CLUSTER, next).warnings())
        .singleElement()
        .asString()
        .contains("stay trusted");
    assertThat(
            store
                .updateSecrets(
                    CLUSTER, ClusterSecrets.builder().dockerConfig(DOCKER_CONFIG).build())
                .warnings())
        .singleElement()
        .asString()
        .contains("rollout with replaceAll");

    assertThat(store.getSecrets(CLUSTER).caCertificate()).isEqualTo(next.caCertificate());
    assertThat(files().get(CLUSTER + "/pki/private/kubernetes-ca/keyset.yaml"))
        .contains(
            "id: \"7\"",
            Base64.getEncoder().encodeToString(old.caCertificate().orElseThrow().getBytes(UTF_8)));
  }

  @Test
  void oneBadSecretRefusesTheWholeWriteAndIsNotQuoted() {
    ClusterSecrets one = authority("EC");
    String certificate = one.caCertificate().orElseThrow();
    String key = one.caKey().orElseThrow();
    Map<String, UnaryOperator<ClusterSecrets.Builder>> cases =
        Map.of(
            "is not the key of",
                secrets ->
                    secrets.caCertificate(certificate).caKey(authority("EC").caKey().orElseThrow()),
            "given together", secrets -> secrets.caKey(key),
            "one PEM certificate", secrets -> secrets.caCertificate(key).caKey(key),
            "private key as PEM", secrets -> secrets.caCertificate(certificate).caKey("hunter2"),
            "JSON object", secrets -> secrets.dockerConfig("{auths: hunter2}"),
            "OpenSSH public key", secrets -> secrets.adminSshKey(key));

    cases.forEach(
        (message, spoil) -> {
          ClusterSecrets secrets =
              spoil
                  .apply(ClusterSecrets.builder().adminSshKey(sshKey(1)).dockerConfig("{}"))
                  .build();
          assertThat(
                  refusedUnwritten(
                      Code.INVALID_ARGUMENT,
                      () -> store.createCluster(cluster("new.test").build(), secrets)))
              .hasMessageContaining(message)
              .hasMessageNotContainingAny("hunter2", key.lines().toList().get(1));
        });
  }
}
