package io.nodepools.custom.internal.cluster;

import static java.util.stream.Collectors.toMap;

import com.google.gson.JsonObject;
import io.nodepools.Cluster;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Machine;
import io.nodepools.custom.internal.Addresses;
import io.nodepools.custom.internal.RoleAssignments;
import io.nodepools.custom.internal.run.Outcome;
import io.nodepools.custom.internal.run.Playbook;
import io.nodepools.custom.internal.run.PlaybookRun;
import io.nodepools.custom.internal.run.Redactor;
import io.nodepools.custom.internal.run.RunInventory;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Ipv4Range;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Call;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Resource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * Completes machines that have only a name. An adoption asks them for their addresses, and later
 * calls take those from the record.
 */
final class PrivateAddresses {
  private static final String SETTING = "privateAddress (ip, in an inventory)";

  private PrivateAddresses() {}

  /** A machine that is reached under another name than before may be another machine. */
  static ClusterSpec fromRecord(ClusterSpec spec, ClusterState state) {
    return completed(
        spec,
        machine ->
            Optional.of(machine.name())
                .filter(state.roles()::lists)
                .map(state.roles()::machine)
                .filter(
                    known ->
                        Addresses.canonical(known.publicAddress())
                            .equals(Addresses.canonical(machine.publicAddress())))
                .flatMap(Machine::privateAddress));
  }

  static ClusterSpec fromMachines(Session session, ClusterSpec spec) {
    List<String> names = lacking(spec);
    if (names.isEmpty()) {
      return spec;
    }
    PlaybookRun run =
        Commands.readOnly(
            "find the addresses of " + Text.some(names),
            session.anyRelease(),
            RunInventory.of(spec, session.anyRelease(), names, names, List.of()),
            Playbook.FIND_ADDRESS);
    Outcome outcome = Operations.look(session, run, Redactor.of(spec, List.of()));
    if (!outcome.isSuccess()) {
      throw outcome.failure(run.title() + "; a machine that has a " + SETTING + " is not asked");
    }
    ClusterSpec found =
        completed(spec, machine -> Optional.ofNullable(outcome.addresses().get(machine.name())));
    require(found);
    return found;
  }

  /**
   * Compares the addresses with those that the Nodes report. A name that leads to another machine
   * would have that one wiped, and a wrong address would move etcd and the kubelet to it. An
   * address that the caller has set gets only a warning, since a kubelet can be given another on
   * purpose.
   */
  static void compareWithNodes(Call call, Cluster cluster, ClusterSpec given, ClusterSpec found) {
    Map<String, List<String>> reported = reportedByNodes(call, cluster);
    RoleAssignments asGiven = new RoleAssignments(given);
    RoleAssignments roles = new RoleAssignments(found);
    List<String> wronglyGuessed = new ArrayList<>();
    List<String> differing = new ArrayList<>();
    List<String> unconfirmed = new ArrayList<>();
    for (String name : roles.members()) {
      String address = RoleAssignments.privateAddress(roles.machine(name));
      List<String> ofNode = reported.getOrDefault(name, List.of());
      if (ofNode.isEmpty() && !RoleAssignments.hasAddress(asGiven.machine(name))) {
        unconfirmed.add(name + " " + address);
      } else if (!ofNode.isEmpty() && !ofNode.contains(address)) {
        (asGiven.machine(name).privateAddress().isPresent() ? differing : wronglyGuessed)
            .add(name + " has " + address + " but its Node " + String.join(" and ", ofNode));
      }
    }
    if (!wronglyGuessed.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "Machines do not have the addresses of their Nodes: "
              + Text.some(wronglyGuessed)
              + ". Check that each publicAddress leads to the right machine, and then set "
              + SETTING);
    }
    if (!differing.isEmpty()) {
      call.warn("the next playbook may change the addresses of Nodes: " + Text.some(differing));
    }
    if (!unconfirmed.isEmpty()) {
      call.warn(
          "no Node confirms these private addresses, which are those of the default routes: "
              + String.join(", ", unconfirmed));
    }
  }

  /** The IPv4 addresses inside the cluster, by Node. The fake's Nodes have none. */
  private static Map<String, List<String>> reportedByNodes(Call call, Cluster cluster) {
    if (!(cluster instanceof KubeCluster kube)) {
      return Map.of();
    }
    return kube
        .api()
        .list(
            call,
            Query.of(Resource.NODES),
            node -> Optional.of(Map.entry(KubeObjects.name(node), internalAddresses(node))))
        .stream()
        .collect(toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  private static List<String> internalAddresses(JsonObject node) {
    return Json.objects(node, "status", "addresses").stream()
        .filter(entry -> Json.text(entry, "type").equals("InternalIP"))
        .map(entry -> Json.text(entry, "address"))
        .filter(Ipv4Range::isAddress)
        .toList();
  }

  static void require(ClusterSpec spec) {
    List<String> names = lacking(spec);
    if (!names.isEmpty()) {
      throw new NodepoolException(
          Code.INVALID_ARGUMENT,
          "The publicAddress of "
              + Text.some(names)
              + " is no IPv4 address, so set "
              + SETTING
              + ". Only adopt finds it out, from the machine's default route, and it is remembered"
              + " only under the same publicAddress");
    }
  }

  private static List<String> lacking(ClusterSpec spec) {
    return spec.machines().stream()
        .filter(machine -> !RoleAssignments.hasAddress(machine))
        .map(Machine::name)
        .toList();
  }

  private static ClusterSpec completed(
      ClusterSpec spec, Function<Machine, Optional<String>> address) {
    if (lacking(spec).isEmpty()) {
      return spec;
    }
    return Checks.argument(
        () ->
            spec.toBuilder()
                .machines(
                    spec.machines().stream()
                        .map(
                            machine ->
                                RoleAssignments.hasAddress(machine)
                                    ? machine
                                    : machine.toBuilder()
                                        .privateAddress(address.apply(machine))
                                        .build())
                        .toList())
                .build());
  }
}
