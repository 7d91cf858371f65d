package io.nodepools.virtual.kubemark.internal;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.nodepools.ClusterNode;
import io.nodepools.PoolNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The controllers, pods and Nodes of one group, matched up. A Node is the group's only by way of a
 * controller: a label alone never makes it so, since anybody's Node may have that label.
 */
final class HollowNodes {
  /**
   * One machine. A controller has one that it {@code is}, and others when an earlier pod is still
   * ending or has left its Node behind; those are surplus.
   */
  record Machine(PoolNode node, Controller controller, boolean hasPod) {
    boolean isTheController() {
      return node.id().equals(controller.name());
    }
  }

  private final List<Controller> controllers;
  private final List<Machine> machines = new ArrayList<>();

  /** The Nodes must have been read before the pods, or a new Node would look abandoned. */
  HollowNodes(
      List<Controller> controllers,
      List<OuterPod> pods,
      Map<String, ClusterNode> nodes,
      String revision) {
    this.controllers = controllers;
    Map<String, List<OuterPod>> podsByOwner = pods.stream().collect(groupingBy(OuterPod::owner));
    Map<String, List<String>> nodesByPrefix =
        nodes.keySet().stream()
            .collect(groupingBy(name -> name.substring(0, Math.max(0, name.lastIndexOf('-')))));
    Set<String> podNames = pods.stream().map(OuterPod::name).collect(toSet());
    for (Controller controller : controllers) {
      Set<String> abandoned = new TreeSet<>(controller.endingNodes());
      if (controller.hasUniqueName()) {
        abandoned.addAll(nodesByPrefix.getOrDefault(controller.name(), List.of()));
      }
      abandoned.removeIf(name -> podNames.contains(name) || !nodes.containsKey(name));
      add(
          controller,
          podsByOwner.getOrDefault(controller.uid(), List.of()),
          abandoned,
          nodes,
          revision);
    }
  }

  List<Controller> controllers() {
    return controllers;
  }

  List<Machine> machines() {
    return machines;
  }

  int counted() {
    return (int) controllers.stream().filter(Controller::counts).count();
  }

  List<Machine> among(List<PoolNode> chosen) {
    Set<String> ids = chosen.stream().map(PoolNode::id).collect(toSet());
    return machines.stream().filter(machine -> ids.contains(machine.node().id())).toList();
  }

  private void add(
      Controller controller,
      List<OuterPod> pods,
      Set<String> abandoned,
      Map<String, ClusterNode> nodes,
      String revision) {
    Optional<OuterPod> current =
        pods.stream().filter(pod -> pod.live() || controller.isEnding()).findFirst();
    // An ending controller goes by its Node's name to the last, so that a repeated call finds it.
    String name =
        current
            .map(OuterPod::name)
            .or(() -> controller.endingNodes().stream().findFirst())
            .orElse(controller.name());
    Optional<ClusterNode> node =
        Optional.ofNullable(nodes.get(name)).filter(unused -> !name.equals(controller.name()));
    Optional<String> failure = current.flatMap(OuterPod::failure).or(controller::failure);
    machines.add(
        new Machine(
            PoolNode.builder()
                .name(name)
                .id(controller.name())
                .node(node)
                .upToDate(controller.revision().equals(revision))
                .surplus(!controller.counts())
                .failure(failure.filter(unused -> node.isEmpty()))
                .started(
                    node.isPresent()
                        || !controller.counts()
                        || (failure.isEmpty() && current.filter(OuterPod::started).isPresent()))
                .build(),
            controller,
            current.isPresent()));
    Stream.concat(pods.stream().map(OuterPod::name), abandoned.stream())
        .filter(other -> !other.equals(name) && nodes.containsKey(other))
        .forEach(
            other ->
                machines.add(
                    new Machine(
                        PoolNode.builder()
                            .name(other)
                            .node(Optional.ofNullable(nodes.get(other)))
                            .surplus(true)
                            .build(),
                        controller,
                        pods.stream()
                            .anyMatch(pod -> pod.name().equals(other) && !pod.finished()))));
  }
}
