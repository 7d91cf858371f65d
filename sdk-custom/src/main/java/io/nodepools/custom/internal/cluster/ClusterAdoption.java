package io.nodepools.custom.internal.cluster;

import static java.util.Objects.requireNonNull;

import io.nodepools.Cluster;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.internal.KubesprayRelease;
import io.nodepools.custom.internal.RoleAssignments;
import io.nodepools.custom.internal.run.Outcome;
import io.nodepools.custom.internal.run.Playbook;
import io.nodepools.custom.internal.run.PlaybookRun;
import io.nodepools.custom.internal.run.Redactor;
import io.nodepools.custom.internal.run.RunInventory;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.Transitions;
import io.nodepools.internal.Text;
import io.nodepools.spi.PlanBuilder;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Records a cluster that something else has installed, if it is what the spec says. */
final class ClusterAdoption {
  private ClusterAdoption() {}

  static void addSteps(Session session, ClusterSpec spec, PlanBuilder plan) {
    if (session.recorded().isEmpty()) {
      ResolvedSpec target = ResolvedSpec.toAdopt(spec, session);
      session.aimAt(target);
      plan.add(
          "Compare the spec with the running cluster, and record it",
          () -> adopt(session, spec, target));
    } else if (!spec.controlPlane().contains(session.provisioned().spec().controlPlane().get(0))) {
      throw new NodepoolException(
          Code.CONFLICT,
          "Cluster "
              + session.context().name()
              + " is already recorded, with another control plane: "
              + Text.some(session.state().spec().controlPlane()));
    }
  }

  private static void adopt(Session session, ClusterSpec given, ResolvedSpec guess) {
    ClusterSpec asked = PrivateAddresses.fromMachines(session, given);
    String kubeconfig = AdminKubeconfig.fetch(session, guess.spec());
    Map<String, ClusterNode> nodes;
    try (Cluster cluster =
        session
            .context()
            .connector()
            .apply(AdminKubeconfig.render(session.context().name(), asked, kubeconfig))) {
      nodes = Session.byName(cluster.access().nodesMatching(session.call(), ""));
      PrivateAddresses.compareWithNodes(session.call(), cluster, given, asked);
    }
    RoleAssignments roles = new RoleAssignments(guess.spec());
    List<String> missing =
        roles.members().stream()
            .filter(name -> roles.isNode(name) && !nodes.containsKey(name))
            .toList();
    if (!missing.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "The cluster has no "
              + Text.nodes(missing)
              + "; adopt it with only the machines that are in it");
    }
    ClusterNode first = requireNonNull(nodes.get(asked.controlPlane().get(0)));
    String version =
        Versions.reportedBy(first)
            .filter(running -> Versions.covers(asked.kubernetesVersion(), running))
            .orElseThrow(
                () ->
                    new NodepoolException(
                        Code.CONFLICT,
                        first.name()
                            + " runs "
                            + Text.quote(first.kubeletVersion())
                            + ", not "
                            + asked.kubernetesVersion()));
    ResolvedSpec target =
        ResolvedSpec.of(asked.toBuilder().kubernetesVersion(version).build(), session);
    checkControlPlane(asked, nodes);
    checkEtcd(session, target.spec());

    ClusterState planned =
        Transitions.first(target.spec(), target.release().minor(), session.context().calls().now());
    ClusterState state =
        Transitions.withMembers(
                planned,
                roles.members(),
                (name, member) -> member.installed(Versions.actual(planned, name, nodes.get(name))))
            .toBuilder()
            .stage(ClusterState.Stage.PROVISIONED)
            .kubeconfig(Optional.of(kubeconfig))
            .build();
    warn(
        session,
        roles.members().stream()
            .filter(name -> Versions.isOutdated(state, name, nodes.get(name)))
            .toList(),
        "the next reconcile will bring to the spec's version: ");
    warn(
        session,
        nodes.keySet().stream()
            .filter(name -> !roles.members().contains(name))
            .sorted(Text.NATURAL_ORDER)
            .toList(),
        "nodes that have no role in the spec are left alone: ");
    session.create(state);
  }

  /**
   * A control-plane machine that was taken for a worker would be wiped by a scale-in, and a worker
   * that was taken for one would be made one by an upgrade.
   */
  private static void checkControlPlane(ClusterSpec spec, Map<String, ClusterNode> nodes) {
    List<String> labelled =
        nodes.values().stream()
            .filter(node -> node.labels().containsKey("node-role.kubernetes.io/control-plane"))
            .map(ClusterNode::name)
            .sorted()
            .toList();
    List<String> unlisted =
        labelled.stream().filter(name -> !spec.controlPlane().contains(name)).toList();
    if (!unlisted.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "The cluster's control plane also has "
              + Text.some(unlisted)
              + ", which the spec's lacks");
    }
    List<String> workers =
        spec.controlPlane().stream().filter(name -> !labelled.contains(name)).toList();
    if (!labelled.isEmpty() && !workers.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "The cluster's control plane lacks " + Text.some(workers) + ", which the spec's has");
    }
  }

  /** With the wrong members on record, an upgrade would point the API servers at an empty etcd. */
  private static void checkEtcd(Session session, ClusterSpec spec) {
    Set<String> members = new RoleAssignments(spec).members();
    KubesprayRelease release = session.anyRelease();
    PlaybookRun run =
        Commands.readOnly(
            "find the etcd members",
            release,
            RunInventory.of(spec, release, members, members, List.of()),
            Playbook.FIND_ETCD);
    Outcome outcome = Operations.look(session, run, Redactor.of(spec, List.of()));
    if (!outcome.succeeded().containsAll(spec.etcd())) {
      throw outcome.failure(run.title());
    }
    // A stacked etcd may have grown with the control plane, to an even number that no spec can
    // list.
    Set<String> allowed = StackedEtcd.members(spec);
    List<String> mistakes =
        members.stream()
            .filter(name -> spec.etcd().contains(name) || !allowed.contains(name))
            .filter(name -> spec.etcd().contains(name) != outcome.changed().contains(name))
            .map(
                name ->
                    name + (spec.etcd().contains(name) ? " has no etcd data" : " has etcd data"))
            .toList();
    if (!mistakes.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "The spec's etcd members are not the cluster's: "
              + Text.some(mistakes)
              + "; correct etcd, or the variable etcd_data_dir");
    }
  }

  private static void warn(Session session, List<String> names, String warning) {
    if (!names.isEmpty()) {
      session.call().warn(warning + Text.some(names));
    }
  }
}
