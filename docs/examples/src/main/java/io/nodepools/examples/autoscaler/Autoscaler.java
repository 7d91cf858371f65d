package io.nodepools.examples.autoscaler;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.groupingBy;

import io.kubernetes.client.openapi.ApiClient;
import io.kubernetes.client.openapi.ApiException;
import io.kubernetes.client.openapi.apis.CoreV1Api;
import io.kubernetes.client.util.Config;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.Nodepools;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.Instance;
import io.nodepools.autoscale.NodeGroup;
import io.nodepools.kube.KubeCluster;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * A small autoscaler. It grows a group for the pods that the scheduler cannot place, and removes
 * the nodes whose pods have fitted on the others for some rounds. It knows requests, node selectors
 * and taints, but not affinity or volumes.
 */
public final class Autoscaler {
  private final CloudProvider provider;
  private final CoreV1Api api;
  private final int patience;
  private final PrintStream out;
  private Map<String, Integer> spareRounds = Map.of();

  /** A node goes when it has been spare for {@code patience} rounds in a row. */
  Autoscaler(CloudProvider provider, CoreV1Api api, int patience, PrintStream out) {
    this.provider = provider;
    this.api = api;
    this.patience = patience;
    this.out = out;
  }

  /** Takes a kubeconfig, and scales the cluster's ranged virtual pools until it is stopped. */
  public static void main(String[] arguments)
      throws IOException, InterruptedException, ExecutionException {
    if (arguments.length != 1 || !Files.isRegularFile(Path.of(arguments[0]))) {
      System.err.println("Give the cluster's kubeconfig file, as -Dkubeconfig=FILE.");
      System.exit(2);
    }
    ApiClient client = Config.fromConfig(arguments[0]);
    try (KubeCluster cluster = KubeCluster.of(client);
        Nodepools<VirtualSpec> pools =
            VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      CloudProvider provider = CloudProvider.discover(pools);
      System.out.println("Scaling " + provider.nodeGroups() + ". Ctrl-C stops.");
      Autoscaler autoscaler = new Autoscaler(provider, new CoreV1Api(client), 6, System.out);
      ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
      try {
        timer.scheduleWithFixedDelay(autoscaler::runOrSkip, 0, 10, TimeUnit.SECONDS).get();
      } finally {
        timer.shutdownNow();
      }
    }
  }

  /** Looks at the cluster once, and makes at most one change to each group. */
  void runOnce() throws ApiException {
    provider.refresh();
    List<Pod> pods =
        api
            .listPodForAllNamespaces()
            .fieldSelector("status.phase!=Succeeded,status.phase!=Failed")
            .execute()
            .getItems()
            .stream()
            .map(Pod::of)
            .toList();
    Map<String, List<Pod>> byNode = pods.stream().collect(groupingBy(Pod::node));
    List<Pod> pending = new ArrayList<>(byNode.getOrDefault("", List.of()));
    Map<NodeGroup, List<Room>> rooms = new LinkedHashMap<>();
    for (NodeGroup group : provider.nodeGroups()) {
      rooms.put(group, rooms(group, byNode));
    }
    // Nodes that are on their way, or that the scheduler has not tried yet, take pods first.
    rooms.values().forEach(existing -> pending.removeIf(pod -> Room.place(pod, existing)));
    pending.removeIf(pod -> !pod.unschedulable());

    Map<String, Integer> spare = new HashMap<>();
    rooms.forEach(
        (group, existing) -> {
          try {
            if (!grow(group, pending)) {
              shrink(group, existing, spare);
            }
          } catch (NodepoolException e) {
            out.println("Leaving " + group.debug() + " as it is: " + e.getMessage());
          }
        });
    spareRounds = spare;
  }

  private void runOrSkip() {
    try {
      runOnce();
    } catch (ApiException | NodepoolException e) {
      out.println("This round is skipped: " + e.getMessage());
    }
  }

  private static List<Room> rooms(NodeGroup group, Map<String, List<Pod>> byNode) {
    List<Room> rooms = new ArrayList<>();
    for (Instance instance : group.instances()) {
      if (instance.state() != Instance.State.DELETING && instance.failure().isEmpty()) {
        instance
            .node()
            .or(group::templateNode)
            .map(
                node ->
                    new Room(
                        node,
                        instance.node().isPresent(),
                        byNode.getOrDefault(node.name(), List.of())))
            .ifPresent(rooms::add);
      }
    }
    return rooms;
  }

  private boolean grow(NodeGroup group, List<Pod> pending) {
    Optional<ClusterNode> template = group.templateNode();
    List<Room> added = new ArrayList<>();
    List<Pod> helped = new ArrayList<>();
    for (Pod pod : pending) {
      if (Room.place(pod, added)) {
        helped.add(pod);
      } else if (template.isPresent() && group.targetSize() + added.size() < group.maxSize()) {
        Room fresh = new Room(template.get(), false, List.of());
        if (Room.place(pod, List.of(fresh))) {
          added.add(fresh);
          helped.add(pod);
        }
      }
    }
    if (added.isEmpty()) {
      return false;
    }
    out.println(
        "Adding " + added.size() + " to " + group.debug() + ", for " + helped.size() + " pods");
    group.increaseSize(added.size());
    pending.removeAll(helped);
    return true;
  }

  private void shrink(NodeGroup group, List<Room> rooms, Map<String, Integer> spare) {
    List<Room> staying = new ArrayList<>(rooms);
    List<String> going = new ArrayList<>();
    for (Room room : rooms.stream().sorted(comparingInt(Room::podCount)).toList()) {
      staying.remove(room);
      if (room.isRegistered() && staying.size() >= group.minSize() && room.emptyInto(staying)) {
        int rounds = spareRounds.getOrDefault(room.name(), 0) + 1;
        spare.put(room.name(), rounds);
        if (rounds >= patience) {
          going.add(room.name());
        }
      } else {
        staying.add(room);
      }
    }
    if (!going.isEmpty()) {
      out.println("Draining and removing " + going + " from " + group.debug());
      group.deleteNodes(going);
    }
  }
}
