package io.nodepools.custom.internal.cluster;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.internal.Roles;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.internal.Text;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Refuses, by name, the changes that cannot be made to a cluster in place. */
final class FixedSettings {
  /** With their defaults. A new value would start etcd without its data. */
  private static final Map<String, String> ETCD_VARIABLES =
      new TreeMap<>(Map.of("etcd_data_dir", "/var/lib/etcd", "etcd_deployment_type", "host"));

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
    } else {
      fixed.compareEtcdVariables(state, wanted);
    }
    if (!fixed.refusals.isEmpty()) {
      throw new NodepoolException(
          Code.UNSUPPORTED, "The cluster cannot be changed in place: " + Text.some(fixed.refusals));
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
    Roles roles = new Roles(wanted);
    for (String name : state.roles().members()) {
      if (roles.lists(name)) {
        compare(
            "the private address of " + name,
            Roles.privateAddress(state.roles().machine(name)),
            Roles.privateAddress(roles.machine(name)));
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

  private void compareEtcdVariables(ClusterState state, ClusterSpec wanted) {
    Roles roles = new Roles(wanted);
    for (String name : state.spec().etcd()) {
      for (String variable : ETCD_VARIABLES.keySet()) {
        if (roles.lists(name)
            && !Objects.equals(
                valueOf(variable, name, state.spec(), state.roles()),
                valueOf(variable, name, wanted, roles))) {
          refusals.add(variable + " of " + name + " cannot change, or etcd would lose its data");
        }
      }
    }
  }

  private static @Nullable Object valueOf(
      String variable, String machine, ClusterSpec spec, Roles roles) {
    Map<String, @Nullable Object> values = new HashMap<>(ETCD_VARIABLES);
    values.putAll(spec.variables().asMap());
    if (roles.isNode(machine)) {
      values.putAll(spec.nodeVariables().asMap());
    }
    values.putAll(roles.machine(machine).variables().asMap());
    return values.get(variable);
  }

  private static String role(ClusterSpec spec, Roles roles, String name) {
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
