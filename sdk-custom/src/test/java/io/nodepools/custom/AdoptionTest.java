package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.NodepoolException.Code;
import io.nodepools.ProgressEvent;
import io.nodepools.RunOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A wrong role on record would have the next playbook build a second etcd or control plane. */
class AdoptionTest extends OnFakeMachines {
  @Test
  void theEtcdMembersMustBeThoseThatHoldItsData() {
    ClusterSpec.Builder apart = spec("w1").addMachine(FakeSite.machine("e1")).etcd(List.of("e1"));
    site.given(apart);
    cluster.forget("prod");

    failure(Code.CONFLICT, "cp1 has no etcd data", () -> cluster.adopt(spec("w1").build()));
    machines.withEtcdData.add("w1");
    failure(Code.CONFLICT, "w1 has etcd data", () -> cluster.adopt(apart.build()));
    assertThat(cluster.status()).isEmpty();

    machines.withEtcdData.remove("w1");
    machines.dead.add("e1");
    failure(Code.BLOCKED, "node e1: it is unreachable", () -> cluster.adopt(apart.build()));
    machines.dead.remove("e1");
    machines.dead.add("w1");
    assertThat(cluster.adopt(apart.build()).changed()).isTrue();
  }

  @Test
  void anInventoryOfDnsNamesIsAdoptedAndThenHasNothingToDo(@TempDir Path folder)
      throws IOException {
    site.given(spec("w1"));
    String version =
        cluster.status().orElseThrow().machines().get(0).kubernetesVersion().orElseThrow();
    cluster.forget("prod");
    String text =
        """
        cp1 ansible_host=cp1.example.com
        w1 ansible_host=w1.example.com
        [all:vars]
        kube_version=%s
        [kube_control_plane]
        cp1
        [etcd]
        cp1
        [kube_node]
        w1
        """
            .formatted(version);
    Path file = folder.resolve("hosts.ini");
    ClusterSpec spec = Inventory.read(Files.writeString(file, text)).toSpec();
    failure(Code.INVALID_ARGUMENT, "cp1, w1 is no IPv4 address", () -> cluster.plan(spec));

    machines.routeSources.putAll(Map.of("cp1", "10.0.0.1", "w1", "10.0.0.1"));
    failure(Code.INVALID_ARGUMENT, "is also that of machine cp1", () -> cluster.adopt(spec));
    machines.routeSources.put("w1", "10.0.0.2");
    assertThat(cluster.adopt(spec).warnings())
        .anyMatch(warning -> warning.endsWith("cp1 10.0.0.1, w1 10.0.0.2"));

    assertThat(cluster.plan(spec).changes()).isEmpty();
    cluster.exportInventory(spec, folder.resolve("exported"));
    assertThat(Inventory.read(folder.resolve("exported/inventory.json")).machines())
        .extracting(machine -> machine.privateAddress().orElseThrow())
        .containsExactly("10.0.0.1", "10.0.0.2");
    ClusterSpec moved =
        Inventory.read(Files.writeString(file, text.replace("w1.example", "w2.example"))).toSpec();
    failure(Code.INVALID_ARGUMENT, "of w1 is no IPv4 address", () -> cluster.plan(moved));
  }

  @Test
  void aDnsNameMayEndInADot() {
    ClusterSpec.Builder spec = spec("w1");
    site.given(
        FakeSite.changing(
            spec, "w1", w1 -> w1.publicAddress("w1.example.com").privateAddress("127.0.0.101"))
            .toBuilder());

    cluster.reconcile(
        FakeSite.changing(
            spec,
            "w1",
            w1 -> w1.publicAddress("w1.example.com.").privateAddress(Optional.empty())));

    assertThat(site.status().spec().machines().get(0).privateAddress()).contains("127.0.0.101");
    assertThatThrownBy(() -> FakeSite.changing(spec, "w1", w1 -> w1.publicAddress("127.0.0.1.")))
        .hasMessageContaining("must be an IP address or a DNS name");
  }

  @Test
  void aMachineIsCheckedAgainBetweenItsDrainAndItsWipe() {
    site.given(spec("w1", "w2"));
    RunOptions goneWhenDrained =
        RunOptions.builder()
            .listener(
                event -> {
                  if (event.kind() == ProgressEvent.Kind.NODE_DRAINED) {
                    machines.dead.add("w2");
                  }
                })
            .build();

    failure(
        Code.BLOCKED,
        "node w2",
        () -> cluster.reconcile(spec("w1").build(), ReconcileOptions.defaults(), goneWhenDrained));

    assertThat(machines.changes()).isEmpty();
  }

  @Test
  void aWorkerDoesNotPassForAControlPlaneMachine() {
    site.nodes.addNode("cp1", Map.of("node-role.kubernetes.io/control-plane", ""));
    site.given(spec("w1"));
    cluster.forget("prod");

    failure(
        Code.CONFLICT,
        "control plane lacks w1",
        () ->
            cluster.adopt(spec().controlPlane(List.of("cp1", "w1")).etcd(List.of("cp1")).build()));
  }
}
