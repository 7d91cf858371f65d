package io.nodepools.custom;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.NodepoolException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class InventoryRefusalTest extends InventoryFiles {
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

  @ParameterizedTest
  @ValueSource(strings = {"group_vars", "group_vars/all.yml", "group_vars/all/net.yml"})
  void variablesBehindABrokenLinkAreNotTakenForNone(String name) throws IOException {
    Path link = directory.resolve(name);
    Files.createDirectories(link.getParent());
    Files.createSymbolicLink(link, directory.resolve("elsewhere"));

    NodepoolException failure = catchThrowableOfType(NodepoolException.class, () -> read(SMALL));

    assertThat(failure).hasMessageEndingWith(link + " does not exist");
    assertThat(failure.code()).isEqualTo(NodepoolException.Code.CONFIGURATION);
  }
}
