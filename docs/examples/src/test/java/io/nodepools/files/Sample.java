package io.nodepools.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * One small file of each kind, with what it must be read as. Each has a number, and text beyond
 * ASCII.
 */
enum Sample {
  KUBECONFIG(
      FileReader.KUBECONFIG,
      "config",
      "https://127.0.0.1:2/",
      """
      apiVersion: v1
      kind: Config
      current-context: Işık😀
      contexts:
      - name: Isik
        context: {cluster: 10}
      - name: Işık😀
        context:
          cluster: 2222
      clusters:
      - name: 10
        cluster: {server: "https://127.0.0.1:1"}
      - name: "2222"
        cluster:
          server: https://127.0.0.1:2
          insecure-skip-tls-verify: TRUE
      """),
  EKSCTL(
      FileReader.EKSCTL,
      "cluster.yaml",
      "1 | web | 1 | 2222 | 1.30 | true | {agent=010, spot=no} | {site=Işık😀}",
      """
      apiVersion: eksctl.io/v1alpha5
      kind: ClusterConfig
      metadata:
        name: shop
        version: 1.30
      nodeGroups:
      - name: web
        minSize: 1
        maxSize: 2222
        privateNetworking: yes
        amiFamily: AMAZONLINUX2023
        labels: {agent: 010, spot: no}
        tags:
          site: Işık😀
      """),
  KOPS(
      FileReader.KOPS,
      "kops.yaml",
      "1 | kubernetesVersion: \"1.30\" | associatePublicIp: false cloudLabels: site: \"Işık😀\""
          + " kubelet: maxPods: 2222 maxSize: 2222 nodeLabels: agent: \"010\" spot: \"no\" role:"
          + " Node rollingUpdate: maxSurge: 2222",
      """
      apiVersion: kops.k8s.io/v1alpha2
      kind: Cluster
      metadata:
        name: shop.test
      spec:
        kubernetesVersion: 1.30
      ---
      apiVersion: kops.k8s.io/v1alpha2
      kind: InstanceGroup
      metadata:
        name: web
      spec:
        role: Node
        maxSize: 2222
        associatePublicIp: no
        kubelet:
          maxPods: 2222
        rollingUpdate:
          maxSurge: 2222
        nodeLabels: {agent: 010, spot: no}
        cloudLabels:
          site: Işık😀
      """),
  INI(
      FileReader.INVENTORY,
      "hosts",
      Sample.MACHINES,
      """
      [kube_control_plane]
      cp ip=10.0.0.1
      [etcd]
      cp
      [kube_node]
      w1 ip=10.0.0.2 ansible_port=2222
      [all:vars]
      kube_version=1.34.3
      site=Işık😀
      """),
  YAML(
      FileReader.INVENTORY,
      "hosts",
      Sample.MACHINES,
      """
      all:
        vars:
          kube_version: 1.34.3
          site: Işık😀
      kube_control_plane:
        hosts:
          cp: {ip: 10.0.0.1}
      etcd:
        hosts: cp
      kube_node:
        hosts:
          w1:
            ip: 10.0.0.2
            ansible_port: 2222
      """),
  GROUP_VARS(FileReader.INVENTORY, "group_vars/all.yml", Sample.MACHINES, Sample.VARIABLES),
  HOST_VARS(FileReader.INVENTORY, "host_vars/w1", Sample.MACHINES, Sample.VARIABLES),
  KURATOR(
      FileReader.INVENTORY,
      "kurator.yaml",
      Sample.MACHINES.replace("[]", "[Kurator knows no host keys; give each machine its hostKey]"),
      """
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: shop-cluster-config
      data:
        cluster-config: |
          kube_version: v1.34.3
          ansible_port: 2222
          site: Işık😀
      ---
      apiVersion: v1
      kind: ConfigMap
      metadata:
        name: shop-cluster-hosts
      data:
        cluster-hosts: |
          [kube_control_plane]
          cp ip=10.0.0.1
          [etcd]
          cp
          [kube_node]
          w1 ip=10.0.0.2
      """);

  static final String HOSTS =
      """
      [kube_control_plane]
      cp ip=10.0.0.1
      [etcd]
      cp
      [kube_node]
      w1 ip=10.0.0.2
      [all:vars]
      kube_version=1.34.3
      """;
  private static final String MACHINES = "2 | w1 | 2222 | 1.34.3 | {site=Işık😀} | []";
  private static final String VARIABLES = "ansible_port: 2222\nsite: Işık😀\n";

  final FileReader reader;
  final String file;
  final String expected;
  final String text;

  Sample(FileReader reader, String file, String expected, String text) {
    this.reader = reader;
    this.file = file;
    this.expected = expected;
    this.text = text;
  }

  /** Saves these bytes as the sample's file, and returns the path to give to its reader. */
  String save(Path directory, byte[] bytes) throws IOException {
    Path saved = directory.resolve(file);
    Files.createDirectories(saved.getParent());
    Files.write(saved, bytes);
    return (file.contains("/") ? Files.writeString(directory.resolve("hosts"), HOSTS) : saved)
        .toString();
  }

  String save(Path directory, String content) throws IOException {
    return save(directory, content.getBytes(UTF_8));
  }

  /** The number of the first line that holds this text. */
  int lineOf(String part) {
    return (int) text.substring(0, text.indexOf(part) + 1).lines().count();
  }
}
