package io.nodepools.custom;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException.Code;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ExportInventoryTest {
  @TempDir Path directory;

  @Test
  void writesWhatReadsBackAsTheSameCluster() throws IOException {
    FakeSite site = new FakeSite(directory);
    Path key = Files.writeString(directory.resolve("key"), "private");
    ClusterSpec spec =
        FakeSite.changing(
            FakeSite.spec("w1", "w2")
                .kubernetesVersion("1.33")
                .cni("cilium")
                .podCidr("10.240.0.0/16"),
            "w1",
            machine -> machine.ssh(SshAccess.builder().key(SshKey.inFile(key)).build()));
    Path export = directory.resolve("export");

    site.cluster.exportInventory(spec, export);

    Inventory inventory = Inventory.read(export.resolve("inventory.json"));
    assertThat(inventory.controlPlane()).map(Machine::name).containsExactly("cp1");
    assertThat(inventory.etcd()).map(Machine::name).containsExactly("cp1");
    assertThat(inventory.workers())
        .map(Machine::publicAddress)
        .containsExactly("127.0.0.101", "127.0.0.102");
    assertThat(inventory.toSpec())
        .extracting(ClusterSpec::kubernetesVersion, ClusterSpec::cni, ClusterSpec::podCidr)
        .containsExactly("1.33.7", "cilium", "10.240.0.0/16");
    assertThat(Files.readSymbolicLink(export.resolve("keys/0"))).isEqualTo(key);
    assertThat(Files.getPosixFilePermissions(export))
        .isEqualTo(PosixFilePermissions.fromString("rwx------"));
    assertThat(site.machines.runs).isEmpty();
    assertThat(site.state()).isEmpty();
  }

  @Test
  void keepsTheRecordedFirstMachineOfTheControlPlaneFirst() {
    FakeSite site = new FakeSite(directory);
    site.given(FakeSite.spec("w1"));
    Path export = directory.resolve("export");

    site.cluster.exportInventory(
        FakeSite.spec("w1").controlPlane(List.of("cp3", "cp2", "cp1")).build(), export);

    assertThat(Inventory.read(export.resolve("inventory.json")).controlPlane())
        .map(Machine::name)
        .containsExactly("cp1", "cp3", "cp2");
  }

  @Test
  void overwritesNothing() throws IOException {
    FakeSite site = new FakeSite(directory);
    Path own = Files.writeString(directory.resolve("inventory.json"), "mine");

    site.assertRefused(
        Code.CONFLICT,
        "exists already",
        () -> site.cluster.exportInventory(FakeSite.spec("w1").build(), directory));

    assertThat(own).hasContent("mine");
  }
}
