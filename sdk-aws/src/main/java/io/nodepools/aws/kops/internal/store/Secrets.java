package io.nodepools.aws.kops.internal.store;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.aws.internal.SshKeys;
import io.nodepools.aws.kops.ClusterSecrets;
import io.nodepools.aws.kops.internal.Authority;
import io.nodepools.aws.kops.internal.Keyset;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Digests;
import io.nodepools.internal.Json;
import io.nodepools.internal.files.ReadBudget;
import io.nodepools.spi.Call;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * One cluster's SSH key, docker config and certificate authority. No message quotes any of them.
 */
public final class Secrets {
  public static final String NODES_KEEP_OLD_CREDENTIALS =
      "running nodes keep the old docker config, and kops does not count them as needing an update;"
          + " replace them in a rollout with replaceAll";

  private static final String AUTHORITY = "kubernetes-ca";
  private static final String FORMER_AUTHORITY = "ca";

  private final Layout layout;
  private final Blobs blobs;
  private final Call call;

  public Secrets(Call call, Layout layout) {
    this.call = call;
    this.layout = layout;
    this.blobs = layout.blobs();
  }

  public ClusterSecrets read() {
    ClusterSecrets.Builder secrets = ClusterSecrets.builder();
    sshKeyFiles().stream()
        .flatMap(key -> blobs.read(call, key).stream())
        .findFirst()
        .ifPresent(blob -> secrets.adminSshKey(SshKeys.trim(new String(blob.bytes(), UTF_8))));
    blobs.read(call, dockerConfigKey()).map(this::unwrap).ifPresent(secrets::dockerConfig);
    authority()
        .ifPresent(
            keyset -> {
              keyset.primaryCertificate().ifPresent(secrets::caCertificate);
              keyset.primaryKey().ifPresent(secrets::caKey);
            });
    return secrets.build();
  }

  public Optional<Keyset> authority() {
    return Stream.of(AUTHORITY, FORMER_AUTHORITY)
        .map(this::keysetKey)
        .flatMap(key -> blobs.read(call, key).map(blob -> parseKeyset(key, blob)).stream())
        .findFirst();
  }

  public Optional<Instant> dockerConfigChangedAt() {
    return blobs.read(call, dockerConfigKey()).map(Blobs.Blob::modified);
  }

  /** Checks all that is given, and returns the writes for what differs from the stored. */
  public List<Runnable> prepare(ClusterSecrets given) {
    List<Runnable> writes = new ArrayList<>();
    if (given.caCertificate().isPresent() != given.caKey().isPresent()) {
      throw new NodepoolException(
          Code.INVALID_ARGUMENT, "caCertificate and caKey must be given together");
    }
    given.adminSshKey().ifPresent(key -> replaceSshKey(SshKeys.trim(key), writes));
    given.dockerConfig().ifPresent(config -> replaceDockerConfig(config, writes));
    given
        .caCertificate()
        .map(
            certificate ->
                Checks.argument(() -> Authority.parse(certificate, given.caKey().orElseThrow())))
        .ifPresent(authority -> promote(authority, writes));
    if (!writes.isEmpty()) {
      layout.requireOwnFolders(call);
    }
    return writes;
  }

  public void deleteSshKeys() {
    layout.requireOwnFolders(call);
    sshKeyFiles().forEach(key -> blobs.delete(call, key));
  }

  public void deleteDockerConfig() {
    layout.requireOwnFolders(call);
    blobs.delete(call, dockerConfigKey());
  }

  /** A second key would fail the next apply on AWS, so the others go, once the new one is there. */
  private void replaceSshKey(String line, List<Runnable> writes) {
    String name = Checks.argument(() -> Digests.md5(SshKeys.decode("adminSshKey", line)));
    String key = sshKeyFolder() + "/" + name;
    Optional<Blobs.Blob> old = blobs.read(call, key);
    if (old.filter(blob -> SshKeys.trim(new String(blob.bytes(), UTF_8)).equals(line)).isEmpty()) {
      writes.add(() -> layout.write(call, key, (line + "\n").getBytes(UTF_8), old));
    }
    sshKeyFiles().stream()
        .filter(other -> !other.equals(key))
        .forEach(other -> writes.add(() -> blobs.delete(call, other)));
  }

  private void replaceDockerConfig(String given, List<Runnable> writes) {
    // Nodes could not read it with a byte order mark.
    String config = given.replaceFirst("^\uFEFF", "");
    byte[] bytes =
        Json.object("Data", Base64.getEncoder().encodeToString(config.getBytes(UTF_8)))
            .toString()
            .getBytes(UTF_8);
    if (bytes.length > ReadBudget.BYTES || strictObject(config).isEmpty()) {
      throw new NodepoolException(
          Code.INVALID_ARGUMENT, "dockerConfig must be a JSON object of under 6 MiB");
    }
    Optional<Blobs.Blob> old = blobs.read(call, dockerConfigKey());
    if (old.flatMap(Secrets::tryUnwrap).filter(config::equals).isPresent()) {
      return;
    }
    boolean hasNodes = old.isPresent() || layout.lastAppliedBy(call).isPresent();
    writes.add(
        () -> {
          layout.write(call, dockerConfigKey(), bytes, old);
          if (hasNodes) {
            call.warn(NODES_KEEP_OLD_CREDENTIALS);
          }
        });
  }

  private void promote(Authority authority, List<Runnable> writes) {
    // A keyset under its former name stays there, since one under the new name would hide it.
    boolean former =
        blobs.read(call, keysetKey(AUTHORITY)).isEmpty()
            && blobs.read(call, keysetKey(FORMER_AUTHORITY)).isPresent();
    String key = keysetKey(former ? FORMER_AUTHORITY : AUTHORITY);
    Optional<Blobs.Blob> old = blobs.read(call, key);
    Keyset keyset = old.map(blob -> parseKeyset(key, blob)).orElse(Keyset.empty(AUTHORITY));
    if (Layout.stored(() -> keyset.hasPrimary(authority))) {
      return;
    }
    byte[] bytes = Layout.stored(() -> keyset.withPrimary(authority, Instant.now())).toBytes();
    writes.add(
        () -> {
          layout.write(call, key, bytes, old);
          if (old.isPresent()) {
            call.warn(
                "the cluster has a new primary authority. Earlier ones stay trusted, but running"
                    + " machines do not trust the new one unless it was staged with kops create"
                    + " keypair and rolled out first");
          }
        });
  }

  private Keyset parseKeyset(String key, Blobs.Blob blob) {
    return Layout.stored(() -> Keyset.parse(blobs.locationOf(key), blob.bytes()));
  }

  private String unwrap(Blobs.Blob blob) {
    return tryUnwrap(blob)
        .orElseThrow(
            () ->
                new NodepoolException(
                    Code.CONFIGURATION,
                    blobs.locationOf(dockerConfigKey())
                        + " is not JSON with base64 under \"Data\""));
  }

  private static Optional<String> tryUnwrap(Blobs.Blob blob) {
    try {
      return strictObject(new String(blob.bytes(), UTF_8))
          .flatMap(secret -> Json.optionalText(secret, "Data"))
          .map(data -> new String(Base64.getDecoder().decode(data), UTF_8));
    } catch (IllegalArgumentException notBase64) {
      return Optional.empty();
    }
  }

  private static Optional<JsonObject> strictObject(String text) {
    return Json.parseStrictly(text)
        .filter(JsonElement::isJsonObject)
        .map(JsonElement::getAsJsonObject);
  }

  private List<String> sshKeyFiles() {
    return blobs.children(call, sshKeyFolder()).stream()
        .map(name -> sshKeyFolder() + "/" + name)
        .toList();
  }

  private String sshKeyFolder() {
    return layout.keys() + "/ssh/public/admin";
  }

  private String dockerConfigKey() {
    return layout.secrets() + "/dockerconfig";
  }

  private String keysetKey(String name) {
    return layout.keys() + "/private/" + name + "/keyset.yaml";
  }
}
