package io.nodepools.custom;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.entry;
import static org.assertj.core.api.Assertions.tuple;

import io.nodepools.NodepoolException;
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
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class InventoryTest {
  private static final Path SAMPLES = Path.of("src/test/resources/inventories");
  private static final String SMALL =
      """
      [kube_control_plane]
      cp ansible_host=127.0.0.1 ip=10.0.0.1
      [etcd]
      cp
      [kube_node]
      w1 ansible_host=127.0.0.2 ip=10.0.0.2
      [all:vars]
      kube_version=1.34.3
      """;

  @TempDir Path directory;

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

  @Test
  void refusesAClusterThatKuratorIsStillScaling() throws IOException {
    String scaling =
        Files.readString(SAMPLES.resolve("kurator.yaml"))
            + "---\n"
            + "apiVersion: v1\n"
            + "kind: ConfigMap\n"
            + "metadata: {name: shop-cluster-hosts-scale-up, namespace: default}\n";

    assertRefused(read(scaling)::toSpec, "scale-up that Kurator has not finished");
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

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          kube_version=1.30                                     | 1.30 cannot be told from 1.3
          kube_version=None                                     | kube_version is not set
          kube_network_plugin={{ lookup('env', 'CNI') }}        | kube_network_plugin is a template that only Ansible
          cluster_name={{ dns_domain }}\\ndns_domain={{ cluster_name }} | refers to itself
          [kube_node:vars]\\nkube_pods_subnet=10.9.0.0/16       | w1: kube_pods_subnet differs from that of cp
          kube_override_hostname={{ inventory_hostname }}.lan   | gives the Node another name
          ansible_ssh_common_args=-J one,two                    | not one plain jump host
          kube_feature_gates=['Alpha']                          | items like Name=true
          [calico_rr]\\nrr1                                     | rr1: a spec has no Calico route reflectors
          [kube_node]\\nw2 ansible_host=127.0.0.3 ip=10.0.0.2   | is also that of machine w1
          [etcd]\\nw1                                           | odd number
          """)
  void refusesASpecThatWouldDescribeAnotherCluster(String lines, String cause) throws IOException {
    Inventory inventory = read(SMALL + lines.replace("\\n", "\n"));

    assertThat(names(inventory.controlPlane())).containsExactly("cp");
    assertRefused(inventory::toSpec, cause);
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

  @Test
  void aMisplacedHostStandsInTheWayOfASpec() throws IOException {
    Inventory inventory = read("kube_control_plane:\n  hosts: cp\nkube_node:\n  w1:\n");

    assertRefused(inventory::toSpec, "line 4: kube_node.w1 is not under hosts, children or vars");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          ``                                             | no host is in kube_control_plane or kube_node
          [web]\\nw1                                     | the groups are all, ungrouped, web
          [kube_node]\\nW_1                              | host "W_1": machine name
          [kube_node]\\nw1 pass=my hunter2               | line 2: only name=value may follow a host
          [kube_node]\\nw1 pass="hunter2                 | line 2: a quotation mark is never closed
          [kube_node]\\nw1 ansible_host="{{ address }}"  | ansible_host must be an address
          [kube_node]\\nw1 ansible_port=ssh              | is not a port number
          [all]\\nansible_password=hunter2               | line 2: a host's name cannot hold '='
          [kube node]\\nw1                               | line 1: a section must be
          [kube_node\\nw1                                | line 1: a section must be
          [kube_node:child]                              | must be children or vars
          [kube_node:children]\\nweb                     | line 2: group "web" is never defined
          [kube_node]\\nw1\\n[wbe:vars]\\na=1            | line 3: group "wbe" is never defined
          [a:children]\\nb\\n[b:children]\\na            | among its own children
          [kube_node]\\nw[3:1]                           | runs backwards
          [kube_node]\\nw[01:100]                        | ends differ in length
          [kube_node]\\nw[1-3]                           | is not like [1:9]
          [kube_node]\\nw[1:10001]                       | line 2: host "w[1:10001]" has a range past the limit of 10000 hosts
          [kube_node]\\nw[0:99999999999999999999999]     | past the limit of 10000 hosts
          [kube_node]\\nw[0:999]-[0:999]-[0:999]         | past the limit of 10000 hosts
          [kube_node]\\na[1:6000]\\nb[1:6000]            | line 3: host "b4001" is past the limit
          kube_node:\\n  hosts:\\n    - w1               | line 3: kube_node.hosts must be a mapping
          kube_node:\\n  hosts:\\n    w[0:999999999]:    | past the limit of 10000 hosts
          plugin: amazon.aws.aws_ec2                     | dynamic inventory
          `#!/bin/sh\\necho {}`                          | is a program
          apiVersion: v1\\nkind: Secret                  | must hold one ConfigMap
          """)
  void namesWhatIsWrong(String text, String cause) throws IOException {
    Path file = write("hosts", text.replace("\\n", "\n"));

    assertRefused(() -> Inventory.read(file), cause);
  }

  @Test
  void aBrokenYamlFileGetsTheErrorOfYaml() throws IOException {
    Path file = write("hosts.yml", "all\n  hosts:\n");

    assertRefused(() -> Inventory.read(file), "line 2: not valid YAML");
  }

  @Test
  void takesAsManyHostsAsTheLimitSays() throws IOException {
    assertThat(read("[kube_node]\nw[1:10000]\n").workers()).hasSize(10_000);
  }

  @Test
  void refusesWhatOnlyRepetitionMakesLarge() throws IOException {
    Path repeated =
        write(
            "repeated",
            "[kube_node]\n" + "w[1:9000] a=1 b=2 c=3 d=4 e=5 f=6 g=7 h=8 i=9\n".repeat(100));
    Path deep = write("deep", SMALL + "a=" + "[".repeat(5000));
    Path large = write("large", "#".repeat(8 << 20) + "\n");

    assertRefused(() -> Inventory.read(repeated), "expands past the limit");
    assertRefused(() -> Inventory.read(deep), "nested past the limit");
    assertRefused(() -> Inventory.read(large), "8 MiB");
    assertRefused(() -> Inventory.read(directory), "name one of deep, large, repeated");
  }

  @Test
  void aMissingFileIsAMatterOfConfiguration() {
    NodepoolException failure =
        catchThrowableOfType(
            NodepoolException.class, () -> Inventory.read(directory.resolve("absent")));

    assertThat(failure.code()).isEqualTo(NodepoolException.Code.CONFIGURATION);
    assertThat(failure).hasMessageEndingWith("absent: it does not exist");
  }

  private static void assertRefused(Runnable reading, String cause) {
    NodepoolException failure = catchThrowableOfType(NodepoolException.class, reading::run);
    assertThat(failure).hasMessageContaining(cause).hasMessageNotContaining("hunter2");
    assertThat(failure.code()).isEqualTo(NodepoolException.Code.INVALID_ARGUMENT);
  }

  private Inventory read(String text) throws IOException {
    return Inventory.read(write("hosts", text));
  }

  private Path write(String name, String text) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }

  private static List<String> names(List<Machine> machines) {
    return machines.stream().map(Machine::name).toList();
  }
}
