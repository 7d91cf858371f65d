package io.nodepools.custom.internal.cluster;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.internal.RoleAssignments;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiPredicate;

/** Refuses, by name, the changes that cannot be made to a cluster in place. */
final class FixedSettings {
  private final List<String> refusals = new ArrayList<>();

  private FixedSettings() {}

  static void check(ClusterState state, ClusterSpec wanted, List<String> etcd, String version) {
    String first = state.spec().controlPlane().get(0);
    if (!wanted.controlPlane().contains(first)) {
      throw Versions.invalid(
          first
              + " is the first control-plane machine and cannot be removed: Kubespray runs every"
              + " cluster command on it");
    }
    FixedSettings fixed = new FixedSettings();
    fixed.compareSettings(state.spec(), wanted);
    fixed.compare("etcd", new TreeSet<>(state.spec().etcd()), new TreeSet<>(etcd));
    fixed.compareMachines(state, wanted);
    if (state.stage() == ClusterState.Stage.PROVISIONING) {
      fixed.compare(
          "kubernetesVersion, until the installation has succeeded,",
          state.spec().kubernetesVersion(),
          version);
      fixed.compare(
          "controlPlane, until the installation has succeeded,",
          new TreeSet<>(state.spec().controlPlane()),
          new TreeSet<>(wanted.controlPlane()));
      // A failed installation may have got as far as etcd.
      fixed.compare(
          "whether kubeadm runs etcd",
          StackedEtcd.isUsedBy(state.spec()),
          StackedEtcd.isUsedBy(wanted));
    } else {
      fixed.compareVariables(state, wanted);
    }
    fixed.refuseAny();
  }

  /** Checks a change that only a pool's variables can make. */
  static void checkVariables(ClusterState state, ClusterSpec wanted) {
    FixedSettings fixed = new FixedSettings();
    fixed.compareVariables(state, wanted);
    fixed.refuseAny();
  }

  private void refuseAny() {
    if (!refusals.isEmpty()) {
      throw new NodepoolException(
          Code.UNSUPPORTED, "The cluster cannot be changed in place: " + Text.some(refusals));
    }
  }

  private void compareSettings(ClusterSpec old, ClusterSpec wanted) {
    compare("cni", old.cni(), wanted.cni());
    compare("podCidr", old.podCidr(), wanted.podCidr());
    compare("serviceCidr", old.serviceCidr(), wanted.serviceCidr());
    compare("clusterName", old.clusterName(), wanted.clusterName());
    compare("dnsDomain", old.dnsDomain(), wanted.dnsDomain());
    compare(
        "controlPlaneAddress",
        old.controlPlaneAddress().orElse("none"),
        wanted.controlPlaneAddress().orElse("none"));
    compare("controlPlanePort", old.controlPlanePort(), wanted.controlPlanePort());
    compare("kubeVip", old.kubeVip(), wanted.kubeVip());
    compare(
        "loadBalancerDomainName",
        old.loadBalancerDomainName().orElse("none"),
        wanted.loadBalancerDomainName().orElse("none"));
  }

  private void compareMachines(ClusterState state, ClusterSpec wanted) {
    RoleAssignments roles = new RoleAssignments(wanted);
    for (String name : state.roles().members()) {
      if (roles.lists(name)) {
        compare(
            "the private address of " + name,
            RoleAssignments.privateAddress(state.roles().machine(name)),
            RoleAssignments.privateAddress(roles.machine(name)));
      }
      boolean member = roles.members().contains(name);
      if (state.spec().etcd().contains(name)
          && !(member || (roles.lists(name) && !state.roles().isNode(name)))) {
        refusals.add(name + " is an etcd member and cannot be removed");
      } else if (member && state.member(name).stage() != Member.Stage.LEAVING) {
        compare(
            "the role of " + name,
            role(state.spec(), state.roles(), name),
            role(wanted, roles, name));
      }
    }
  }

  /** Compares the values on each machine, so a variable may move from one scope to another. */
  private void compareVariables(ClusterState state, ClusterSpec wanted) {
    RoleAssignments old = state.roles();
    RoleAssignments roles = new RoleAssignments(wanted);
    Set<String> etcd = StackedEtcd.members(state.spec());
    for (String name : old.members()) {
      // A spec may leave its etcd members implicit, so those stay without having a role in it.
      boolean stays = roles.members().contains(name) || state.spec().etcd().contains(name);
      if (!stays || !roles.lists(name)) {
        continue;
      }
      BiPredicate<String, String> differs =
          (variable, usual) ->
              !old.variable(name, variable)
                  .orElse(usual)
                  .equals(roles.variable(name, variable).orElse(usual));
      if (old.core().contains(name)
          && !StackedEtcd.type(old, name).equals(StackedEtcd.type(roles, name))) {
        refuse(StackedEtcd.TYPE, name, "etcd would lose its data");
      }
      if (etcd.contains(name) && differs.test("etcd_data_dir", "/var/lib/etcd")) {
        refuse("etcd_data_dir", name, "etcd would lose its data");
      }
      if (etcd.contains(name) && !etcdAddresses(old, name).equals(etcdAddresses(roles, name))) {
        refuse("the etcd address", name, "the other members would lose it; see access_ip");
      }
      if (state.member(name).isInstalled() && differs.test("container_manager", "containerd")) {
        refuse("container_manager", name, "Kubespray would uninstall the running runtime");
      }
      if (ApiEndpointRules.usesKubeVip(wanted)
          && state.spec().controlPlane().contains(name)
          && !ApiEndpointRules.serverPort(old, name)
              .equals(ApiEndpointRules.serverPort(roles, name))) {
        refuse(ApiEndpointRules.SERVER_PORT, name, "kube-vip would leave controlPlanePort");
      }
    }
  }

  /** Where Kubespray has a member listen, and where it has the others reach it. */
  private static List<Object> etcdAddresses(RoleAssignments roles, String name) {
    Object listens =
        roles
            .variable(name, "etcd_address")
            .orElse(RoleAssignments.privateAddress(roles.machine(name)));
    Object reached =
        roles
            .variable(name, "etcd_access_address")
            .or(() -> roles.variable(name, "access_ip"))
            .orElse(listens);
    return List.of(listens, reached, roles.variable(name, "etcd_peer_url"));
  }

  private void refuse(String variable, String machine, String consequence) {
    refusals.add(variable + " of " + machine + " cannot change, or " + consequence);
  }

  private static String role(ClusterSpec spec, RoleAssignments roles, String name) {
    if (roles.poolOf(name).isPresent()) {
      return "worker";
    }
    return (spec.controlPlane().contains(name) ? "control plane" : "etcd")
        + (spec.alsoWorkers().contains(name) ? " and worker" : "");
  }

  private void compare(String setting, Object recorded, Object wanted) {
    if (!recorded.equals(wanted)) {
      refusals.add(setting + " is " + recorded + " and cannot become " + wanted);
    }
  }
}
