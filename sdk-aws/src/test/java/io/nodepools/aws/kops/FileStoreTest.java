package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.CLUSTER;
import static io.nodepools.aws.kops.Samples.DOCKER_CONFIG;
import static io.nodepools.aws.kops.Samples.authority;
import static io.nodepools.aws.kops.Samples.group;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileStoreTest extends StoreContract {
  @TempDir Path temporary;

  private Path directory() {
    return temporary.resolve("a store");
  }

  @Override
  KopsStore open() {
    return KopsStore.open(directory().toUri());
  }

  @Override
  String root() {
    return "file://" + directory();
  }

  @Override
  SortedMap<String, String> files() {
    SortedMap<String, String> files = new TreeMap<>();
    try (Stream<Path> all = Files.walk(directory())) {
      for (Path file : all.filter(Files::isRegularFile).toList()) {
        files.put(directory().relativize(file).toString(), Files.readString(file));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return files;
  }

  @Override
  void put(String key, String content) {
    try {
      Files.createDirectories(directory().resolve(key).getParent());
      Files.writeString(directory().resolve(key), content);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Test
  void filesArePrivateToTheirOwner() throws IOException {
    store.updateSecrets(CLUSTER, authority("EC"));
    put(CLUSTER + "/secrets/dockerconfig", "{\"Data\":\"e30=\"}");
    store.updateSecrets(CLUSTER, ClusterSecrets.builder().dockerConfig(DOCKER_CONFIG).build());

    assertThat(files()).hasSize(3);
    for (String key : files().keySet()) {
      assertThat(
              PosixFilePermissions.toString(
                  Files.getPosixFilePermissions(directory().resolve(key))))
          .as(key)
          .isEqualTo("rw-------");
    }
  }

  @Test
  void concurrentWritersLoseNoUpdate() {
    store.createInstanceGroup(CLUSTER, group("nodes", 0).build());
    List<Thread> writers =
        Stream.generate(
                () -> new Thread(() -> IntStream.range(0, 5).forEach(unused -> raiseTheMaximum())))
            .limit(4)
            .toList();

    writers.forEach(Thread::start);
    writers.forEach(writer -> assertThatCode(writer::join).doesNotThrowAnyException());

    assertThat(store.getInstanceGroup(CLUSTER, "nodes").maxSize()).hasValue(20);
    assertThat(files()).hasSize(2);
  }

  private void raiseTheMaximum() {
    while (true) {
      InstanceGroup read = store.getInstanceGroup(CLUSTER, "nodes");
      // Two writers of the very same content both succeed, so each signs its own.
      InstanceGroup next =
          read.toBuilder()
              .maxSize(read.maxSize().orElseThrow() + 1)
              .putAnnotation("by", UUID.randomUUID().toString())
              .build();
      try {
        store.updateInstanceGroup(CLUSTER, next);
        return;
      } catch (NodepoolException e) {
        assertThat(e.code()).isEqualTo(Code.CONFLICT);
      }
    }
  }

  @Test
  void aDeletionFollowsNoLink() throws IOException {
    Path outside =
        Files.writeString(Files.createDirectory(temporary.resolve("outside")).resolve("kept"), "x");
    Files.createDirectories(directory().resolve(CLUSTER + "/backups"));
    Files.createSymbolicLink(directory().resolve(CLUSTER + "/backups/link"), outside.getParent());

    store.deleteClusterState(CLUSTER);

    assertThat(outside).exists();
    assertThat(directory()).isEmptyDirectory();
  }

  @Test
  void theRevisionIsAStoredFormat() {
    put(
        NODES,
"""
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
spec: {role: Node}
metadata: {name: nodes}
""");
    assertThat(store.getInstanceGroup(CLUSTER, "nodes").revision())
        .contains("355ac474eb259c39dce9951471e430da");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "gs://bucket",
        "s3:///prefix",
        "s3://bucket/a/../b",
        "file://host/dir",
        "s3://bucket?x=1",
        "s3://id:hunter2@bucket"
      })
  void aLocationThatIsNoStoreIsRefused(String location) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> KopsStore.open(URI.create(location)))
        .withMessageContaining("location")
        .withMessageNotContaining("hunter2");
  }
}
