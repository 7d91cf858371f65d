package io.nodepools.custom;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.tuple;

import io.nodepools.Taint;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class InventoryTest extends InventoryFiles {
  @Test
  void keepsTheOrderOfAnIniFile() {
    Inventory site = Inventory.read(SAMPLES.resolve("site/inventory.ini"));

    assertThat(names(site.controlPlane())).containsExactly("cp2", "cp1");
    assertThat(names(site.etcd())).containsExactly("cp3", "cp2", "cp1");
    assertThat(names(site.workers())).containsExactly("cp1", "solo", "web01", "web02", "gpu-a");
    assertThat(site.etcd().get(0).publicAddress()).isEqualTo("127.0.0.13");
    assertThat(site.etcd().get(0).privateAddress()).contains("10.0.0.13");
    assertThat(site.etcd().get(0).ssh())
        .isEqualTo(
            SshAccess.builder()
                .user("admin")
                .port(2222)
                .key(SshKey.inFile(SAMPLES.resolve("site/keys/site")))
                .build());
    assertThat(site.warnings())
        .containsExactly(
            "k8s_cluster: credentials_dir is left out: the library sets it for each run",
            "lb1: left out, having no role in the cluster");
  }

  @Test
  void becomesTheSpecOfItsCluster() {
    ClusterSpec spec = Inventory.read(SAMPLES.resolve("site")).toSpec();

    assertThat(spec)
        .isEqualTo(
            ClusterSpec.builder()
                .machines(spec.machines())
                .controlPlane(List.of("cp2", "cp1"))
                .etcd(List.of("cp3", "cp2", "cp1"))
                .alsoWorkers(List.of("cp1"))
                .addPool(WorkerPool.builder("web").machines(List.of("web01", "web02")).build())
                .addPool(
                    WorkerPool.builder("gpu-nodes")
                        .addMachine("gpu-a")
                        .kubernetesVersion("1.33.7")
                        .putLabel("accelerator", "a100")
                        .putLabel("shared", "True")
                        .addTaint(Taint.parse("gpu=yes:NoSchedule"))
                        .variables(Variables.of(Map.of("kubelet_max_pods", 20)))
                        .build())
                .addPool(WorkerPool.builder("workers").addMachine("solo").build())
                .kubernetesVersion("1.34.3")
                .cni("cilium")
                .podCidr("10.200.0.0/16")
                .serviceCidr("10.201.0.0/16")
                .clusterName("zurich.local")
                .dnsDomain("zurich.local")
                .putFeatureGate("InPlacePodVerticalScaling", true)
                .controlPlaneAddress("10.0.0.100")
                .controlPlanePort(8443)
                .kubeVip(false)
                .addCertSan("api.zurich.test")
                .variables(
                    Variables.of(
                        Map.of(
                            "container_manager",
                            "containerd",
                            "api_address",
                            "10.0.0.100",
                            "upstream_dns_servers",
                            List.of("10.0.0.2", "10.0.0.3"))))
                .nodeVariables(
                    Variables.of(
                        Map.of(
                            "kube_cert_dir",
                            Jinja.of("{{ kube_config_dir }}/ssl"),
                            "banner",
                            "{{ stays text }}")))
                .build());
    assertThat(spec.machines())
        .extracting(Machine::name, Machine::labels, machine -> machine.variables().asMap())
        .contains(
            tuple("cp3", Map.of(), Map.of("etcd_member_name", "etcd3")),
            tuple("solo", Map.of(), Map.of("motd", "Grüezi, \"world\"")),
            tuple("web02", Map.of("rack", "r2"), Map.of()),
            tuple("gpu-a", Map.of(), Map.of()))
        .hasSize(7);
  }

  @Test
  void readsNestedYamlWithAnchorsAndRanges() {
    Inventory nested = Inventory.read(SAMPLES.resolve("nested/hosts.yaml"));

    assertThat(names(nested.controlPlane())).containsExactly("node2", "node1");
    assertThat(names(nested.workers()))
        .containsExactly("node3", "127.0.1.1", "127.0.1.3", "127.0.1.5");
    assertThat(nested.controlPlane().get(1).ssh().user()).contains("ubuntu");
    assertThat(nested.workers().get(0).ssh().port()).isEqualTo(2200);
    assertThat(nested.toSpec().variables().asMap())
        .containsExactly(entry("download_container", false));
    assertThat(nested.warnings())
        .singleElement()
        .asString()
        .startsWith("127.0.1.1, 127.0.1.3, 127.0.1.5: no ip is set");
  }

  @Test
  void oneAnchorMayServeEveryHost() throws IOException {
    String hosts =
        IntStream.range(0, 200)
            .mapToObj(number -> "    w" + number + ": *login\n")
            .collect(joining());

    Inventory inventory =
        read("kube_node:\n  hosts:\n    first: &login {ansible_user: ops}\n" + hosts);

    assertThat(inventory.workers())
        .hasSize(201)
        .allMatch(machine -> machine.ssh().user().equals(Optional.of("ops")));
  }

  @Test
  void knowsTheOldGroupNames() {
    Inventory legacy = Inventory.read(SAMPLES.resolve("legacy/hosts"));

    assertThat(names(legacy.controlPlane())).containsExactly("m-a", "m-b", "m-c");
    assertThat(names(legacy.workers()))
        .containsExactly("127.0.1.8", "127.0.1.9", "127.0.2.8", "127.0.2.9");
  }

  @Test
  void variablesOfTheGroupThatKubesprayDerivesApply() throws IOException {
    write("group_vars/k8s_cluster.yml", "cluster_name: derived\nkube_proxy_mode: nftables\n");

    ClusterSpec spec = read(SMALL).toSpec();

    assertThat(spec.dnsDomain()).isEqualTo("derived");
    assertThat(spec.nodeVariables().asMap()).containsExactly(entry("kube_proxy_mode", "nftables"));
  }

  @Test
  void readsKuratorsConfigMaps() {
    Inventory kurator = Inventory.read(SAMPLES.resolve("kurator.yaml"));
    SshAccess root =
        SshAccess.builder().user("root").key(SshKey.inSecret("cluster-secret")).build();

    assertThat(kurator.toSpec())
        .isEqualTo(
            ClusterSpec.builder()
                .addMachine(
                    Machine.builder("master1")
                        .publicAddress("127.0.0.11")
                        .privateAddress("10.0.0.11")
                        .ssh(root)
                        .build())
                .addMachine(
                    Machine.builder("node1")
                        .publicAddress("127.0.0.21")
                        .privateAddress("10.0.0.21")
                        .ssh(root)
                        .build())
                .controlPlane(List.of("master1"))
                .etcd(List.of("master1"))
                .addPool(WorkerPool.builder("workers").addMachine("node1").build())
                .kubernetesVersion("1.25.6")
                .cni("cilium")
                .podCidr("192.168.0.0/16")
                .clusterName("shop")
                .dnsDomain("shop")
                .controlPlaneAddress("10.0.0.100")
                .loadBalancerDomainName("10.0.0.100")
                .certSans(List.of("127.0.0.100", "api.shop.test"))
                .variables(
                    Variables.of(
                        Map.of(
                            "download_run_once",
                            true,
                            "download_container",
                            false,
                            "download_localhost",
                            true)))
                .build());
    assertThat(kurator.warnings()).singleElement().asString().contains("hostKey");
  }

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void readsWhatWindowsSaves(String charset) throws IOException {
    for (String sample : List.of("nested/hosts.yaml", "legacy/hosts", "kurator.yaml")) {
      String text = "\uFEFF" + Files.readString(SAMPLES.resolve(sample)).replace("\n", "\r\n");
      Path saved = Files.writeString(directory.resolve("saved"), text, Charset.forName(charset));

      assertThat(Inventory.read(saved).machines())
          .isEqualTo(Inventory.read(SAMPLES.resolve(sample)).machines());
    }
  }

  @Test
  void otherEncodingsPassOnlyInComments() throws IOException {
    Path file = directory.resolve("latin");
    Files.writeString(file, "# Zürich\n" + SMALL, StandardCharsets.ISO_8859_1);
    assertThat(Inventory.read(file).machines()).hasSize(2);

    Files.writeString(file, SMALL + "site=Zürich\n", StandardCharsets.ISO_8859_1);
    assertRefused(() -> Inventory.read(file), "line 9: not UTF-8");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          [bastion]\\nbastion:2200 ansible_host=127.0.0.9 ansible_user=jump
          ansible_ssh_common_args='-J jump@127.0.0.9:2200'
          ansible_ssh_extra_args=-o ProxyJump=jump@127.0.0.9:2200
          ansible_ssh_common_args='-o ProxyCommand="ssh -qW %h:%p -p 2200 jump@127.0.0.9"'
          """)
  void findsTheBastion(String lines) throws IOException {
    ClusterSpec spec = read(SMALL + lines.replace("\\n", "\n")).toSpec();

    assertThat(spec.machines())
        .extracting(machine -> machine.ssh().bastion().orElseThrow())
        .containsOnly(Bastion.builder("127.0.0.9").port(2200).user("jump").build())
        .hasSize(2);
  }

  @Test
  void neverTakesOverPasswordsOrSwitchedOffHostKeyChecks() throws IOException {
    Inventory inventory =
        read(
            SMALL
                + "ansible_password=hunter2\n"
                + "ansible_ssh_common_args='-o StrictHostKeyChecking=no'\n");

    assertThat(inventory.toSpec().variables()).isEqualTo(Variables.none());
    assertThat(inventory.machines())
        .allMatch(machine -> machine.ssh().equals(SshAccess.defaults()));
    assertThat(inventory.warnings()).hasSize(2).noneMatch(warning -> warning.contains("hunter2"));
  }

  @Test
  void overridesStandInForWhatCannotBeRead() throws IOException {
    write(
        "group_vars/all.yml",
        """
        token: !vault |
          $ANSIBLE_VAULT;1.1;AES256
          6162
        ansible_user: "{{ lookup('env', 'USER') }}"
        """);
    Path file = write("hosts", SMALL);
    assertRefused(Inventory.read(file)::toSpec, "token is encrypted with Ansible Vault");

    ClusterSpec spec =
        Inventory.read(
                file,
                Variables.of(Map.of("token", "t", "kube_version", "v1.33.1"))
                    .with("ansible_user", null))
            .toSpec();

    assertThat(spec.kubernetesVersion()).isEqualTo("1.33.1");
    assertThat(spec.variables().asMap()).containsExactly(entry("token", "t"));
    assertThat(spec.machines()).allMatch(machine -> machine.ssh().user().isEmpty());
  }
}
