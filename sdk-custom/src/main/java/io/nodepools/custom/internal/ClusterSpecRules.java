package io.nodepools.custom.internal;

import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Machine;
import io.nodepools.custom.Variables;
import io.nodepools.custom.WorkerPool;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Ipv4Range;
import io.nodepools.internal.NodeMarks;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What is refused when a spec is built. Kubespray accepts much of it, and fails halfway. */
public final class ClusterSpecRules {
  private static final List<String> PLUGINS =
      List.of(
          "calico",
          "cilium",
          "flannel",
          "kube-ovn",
          "kube-router",
          "macvlan",
          "custom_cni",
          "cni",
          "cloud",
          "none",
          "canal",
          "weave");

  /** Where Ansible expects a host, these mean a group, or the machine that Ansible runs on. */
  private static final Set<String> NOT_HOST_NAMES =
      Set.of(
          "all",
          "ungrouped",
          "etcd",
          "bastion",
          "localhost",
          "127.0.0.1",
          "kube-master",
          "kube-node",
          "k8s-cluster",
          "calico-rr",
          "no-floating");

  private static final String THE_LIBRARY = "the library, for each run";

  /** The variables that would contradict the spec, or get round a safeguard, and who sets them. */
  private static final Map<String, String> RESERVED =
      reserved(
          "kubernetesVersion",
          "kube_version",
          "cni",
          "kube_network_plugin",
          "podCidr",
          "kube_pods_subnet",
          "serviceCidr",
          "kube_service_addresses",
          "clusterName",
          "cluster_name",
          "dnsDomain",
          "dns_domain",
          "imageRepository",
          "kube_image_repo",
          "featureGates",
          "kube_feature_gates",
          "kubeadmFeatureGates",
          "kubeadm_feature_gates",
          "controlPlaneAddress",
          "loadbalancer_apiserver",
          "loadBalancerDomainName",
          "apiserver_loadbalancer_domain_name",
          "certSans",
          "supplementary_addresses_in_ssl_keys",
          "labels",
          "node_labels",
          "taints",
          "node_taints",
          "the machine's name",
          "kube_override_hostname inventory_hostname",
          "the machine's addresses",
          "ip ansible_host ansible_ssh_host",
          "the machine's SSH access, which is by key",
          "ansible_port ansible_ssh_port ansible_user ansible_ssh_user ansible_private_key_file"
              + " ansible_ssh_private_key_file ansible_connection ansible_ssh_args"
              + " ansible_ssh_common_args ansible_host_key_checking ansible_ssh_host_key_checking"
              + " ansible_password ansible_ssh_pass ansible_ssh_password",
          THE_LIBRARY,
          "node skip_confirmation reset_confirmation reset_nodes allow_ungraceful_removal"
              + " credentials_dir inventory_dir");

  private ClusterSpecRules() {}

  public static void checkMachine(Machine machine) {
    checkName("machine name", machine.name());
    String owner = "machine " + machine.name();
    Addresses.checkSshHost(owner + ": publicAddress", machine.publicAddress());
    machine
        .privateAddress()
        .ifPresent(
            address ->
                Checks.that(
                    Ipv4Range.isAddress(address),
                    owner + ": privateAddress",
                    address,
                    "must be an IPv4 address"));
    machine.hostKey().ifPresent(key -> Addresses.checkHostKey(owner + ": hostKey", key));
    checkMarkings(machine.labels(), machine.taints());
  }

  public static void checkPool(WorkerPool pool) {
    checkPoolName(pool.name());
    checkNames("pool " + pool.name() + ": machines", pool.machines());
    checkMarkings(pool.labels(), pool.taints());
    pool.kubernetesVersion().ifPresent(ClusterSpecRules::checkVersion);
    checkVariables("pool " + pool.name(), pool.variables());
  }

  public static void checkCluster(ClusterSpec spec) {
    checkSettings(spec);
    checkMachines(spec);
    checkRoles(spec);
  }

  public static void checkPoolName(String name) {
    Checks.dnsLabel("pool name", name, 63);
  }

  /** Refuses all that Ansible would take for a pattern, and repeats. */
  public static void checkNames(String field, Collection<String> names) {
    Set<String> seen = new HashSet<>();
    for (String name : names) {
      checkName(field, name);
      Checks.that(seen.add(name), field, name, "is listed twice");
    }
  }

  public static void checkVersion(String version) {
    Checks.that(
        version.matches("v?[0-9]{1,3}\\.[0-9]{1,3}(\\.[0-9]{1,3})?"),
        "kubernetesVersion",
        version,
        "must look like 1.34 or 1.34.3");
  }

  public static void checkRepository(String repository) {
    Checks.that(
        repository.matches("[a-z0-9][-a-z0-9._]*(:[0-9]+)?(/[-a-z0-9._/]*[a-z0-9])?"),
        "imageRepository",
        repository,
        "must be a registry and a path, with no tag");
  }

  /** Whether a setting or the library sets this variable, so that a spec may not. */
  public static boolean isReserved(String variable) {
    return RESERVED.containsKey(variable);
  }

  public static void checkVariables(String owner, Variables variables) {
    for (String name : variables.asMap().keySet()) {
      Checks.that(!isReserved(name), owner + ": variable", name, "is set by " + RESERVED.get(name));
    }
  }

  public static void checkEtcdCount(List<String> etcd) {
    Checks.that(etcd.size() % 2 == 1, "etcd", etcd, "must have an odd number of members");
  }

  private static void checkName(String field, String name) {
    Addresses.checkDnsName(field, name);
    Checks.that(name.length() <= 63, field, name, "must have at most 63 characters");
    Checks.that(
        !NOT_HOST_NAMES.contains(name),
        field,
        name,
        "cannot be a machine's name: it means something else to Ansible");
  }

  private static void checkMarkings(Map<String, String> labels, List<Taint> taints) {
    UpdateOptions checked = UpdateOptions.builder().labels(labels).taints(taints).build();
    Stream.concat(checked.labels().keySet().stream(), checked.taints().stream().map(Taint::key))
        .forEach(
            key ->
                Checks.that(
                    !key.startsWith(NodeMarks.PREFIX), "key", key, "is reserved for this library"));
  }

  private static void checkSettings(ClusterSpec spec) {
    checkVersion(spec.kubernetesVersion());
    spec.kubesprayRelease().ifPresent(KubesprayRelease::minorOf);
    Checks.that(PLUGINS.contains(spec.cni()), "cni", spec.cni(), "must be one of " + PLUGINS);
    Checks.that(
        !Addresses.range("podCidr", spec.podCidr())
            .overlaps(Addresses.range("serviceCidr", spec.serviceCidr())),
        "podCidr",
        spec.podCidr(),
        "overlaps serviceCidr " + spec.serviceCidr());
    Addresses.checkDnsName("clusterName", spec.clusterName());
    Addresses.checkDnsName("dnsDomain", spec.dnsDomain());
    spec.imageRepository().ifPresent(ClusterSpecRules::checkRepository);
    Stream.concat(
            spec.featureGates().keySet().stream(), spec.kubeadmFeatureGates().keySet().stream())
        .forEach(
            gate ->
                Checks.that(
                    gate.matches("[A-Za-z][A-Za-z0-9]*"),
                    "feature gate",
                    gate,
                    "must be letters and digits"));
    spec.controlPlaneAddress()
        .ifPresent(
            address ->
                Checks.that(
                    Addresses.isIp(address),
                    "controlPlaneAddress",
                    address,
                    "must be an IP address"));
    Addresses.checkPort("controlPlanePort", spec.controlPlanePort());
    spec.loadBalancerDomainName()
        .ifPresent(name -> Addresses.checkHost("loadBalancerDomainName", name));
    spec.certSans()
        .forEach(name -> Addresses.checkHost("certSans", name.replaceFirst("^\\*\\.", "")));
    if (spec.apiEndpoint()
        .filter(
            uri ->
                !"https".equals(uri.getScheme())
                    || uri.getHost() == null
                    || uri.getUserInfo() != null)
        .isPresent()) {
      throw new IllegalArgumentException(
          "apiEndpoint must be an https URL with no user or password in it");
    }
    checkVariables("the cluster", spec.variables());
    checkVariables("nodeVariables", spec.nodeVariables());
  }

  private static void checkMachines(ClusterSpec spec) {
    Ipv4Range pods = Addresses.range("podCidr", spec.podCidr());
    Ipv4Range services = Addresses.range("serviceCidr", spec.serviceCidr());
    Set<String> names = new HashSet<>();
    Map<String, String> owners = new HashMap<>();
    spec.controlPlaneAddress()
        .filter(address -> spec.kubeVip())
        .ifPresent(address -> owners.put(address, "controlPlaneAddress"));
    for (Machine machine : spec.machines()) {
      String owner = "machine " + machine.name();
      Checks.that(names.add(machine.name()), "machine name", machine.name(), "is listed twice");
      String address = RoleAssignments.privateAddress(machine);
      Checks.that(
          !RoleAssignments.hasAddress(machine)
              || (!pods.contains(address) && !services.contains(address)),
          owner + ": address",
          address,
          "lies in podCidr or serviceCidr");
      for (String claimed : identities(machine)) {
        String rival = owners.put(claimed, owner);
        Checks.that(rival == null, owner + ": address", claimed, "is also that of " + rival);
      }
      checkVariables(owner, machine.variables());
    }
  }

  /**
   * The addresses that no two machines share. Behind NAT several have one public address. A bastion
   * tells none apart, since Ansible shares one connection among all with the same address and port.
   */
  public static Set<String> identities(Machine machine) {
    String port = " port " + machine.ssh().port();
    String address = RoleAssignments.privateAddress(machine);
    String login = Addresses.canonical(machine.publicAddress()) + port;
    return RoleAssignments.hasAddress(machine)
        ? new LinkedHashSet<>(List.of(address, address + port, login))
        : Set.of(login);
  }

  private static void checkRoles(ClusterSpec spec) {
    RoleAssignments roles = new RoleAssignments(spec);
    Checks.that(
        !spec.controlPlane().isEmpty(),
        "controlPlane",
        List.of(),
        "must name at least one machine");
    checkNames("controlPlane", spec.controlPlane());
    checkNames("etcd", spec.etcd());
    checkNames("alsoWorkers", spec.alsoWorkers());
    if (!spec.etcd().isEmpty()) {
      checkEtcdCount(spec.etcd());
    }
    for (String name : roles.members()) {
      Checks.that(roles.lists(name), "machine", name, "has a role but is not among the machines");
    }
    for (String name : spec.alsoWorkers()) {
      Checks.that(
          roles.core().contains(name),
          "alsoWorkers",
          name,
          "must be a control-plane or etcd machine");
    }
    Set<String> pools = new HashSet<>();
    Set<String> workers = new HashSet<>();
    for (WorkerPool pool : spec.pools()) {
      Checks.that(pools.add(pool.name()), "pool name", pool.name(), "is listed twice");
      for (String name : pool.machines()) {
        Checks.that(workers.add(name), "machine", name, "is in two pools");
        // Scaling the pool in would otherwise wipe it.
        Checks.that(
            !roles.core().contains(name),
            "machine",
            name,
            "is a control-plane or etcd machine and cannot be in a pool; list it in alsoWorkers");
      }
    }
  }

  private static Map<String, String> reserved(String... ownersAndNames) {
    Map<String, String> owners = new HashMap<>();
    for (int index = 0; index < ownersAndNames.length; index += 2) {
      for (String name : ownersAndNames[index + 1].split(" ", -1)) {
        owners.put(name, ownersAndNames[index]);
      }
    }
    return Map.copyOf(owners);
  }
}
