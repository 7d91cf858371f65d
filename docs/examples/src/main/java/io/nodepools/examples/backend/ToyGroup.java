package io.nodepools.examples.backend;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.spi.Call;
import io.nodepools.spi.NodeEdit;
import io.nodepools.testkit.FakeCluster;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Stands for a cloud's scaling group: it starts machines, on the fake, whenever it is short. */
final class ToyGroup {
  /** What machines are made from. It is the backend's spec. */
  record Image(int cores, String version) {}

  final String name;
  final Map<String, Image> machines = new LinkedHashMap<>();
  final Set<String> surplus = new HashSet<>();
  Size size;
  Image image;
  Map<String, String> labels;
  List<Taint> taints;

  private final FakeCluster cluster;
  private int started;

  ToyGroup(FakeCluster cluster, NodepoolOptions<Image> options) {
    this.cluster = cluster;
    name = options.name();
    size = options.size();
    image = options.spec();
    labels = options.labels();
    taints = options.taints();
  }

  boolean isShort() {
    return machines.size() - surplus.size() < size.desired();
  }

  void fill(Call call) {
    while (isShort()) {
      String machine = name + "-" + started++;
      machines.put(machine, image);
      cluster.addNode(machine, labels);
      cluster.setKubeletVersion(machine, image.version());
      edit(call, List.of(machine), UpdateOptions.builder().taints(taints).build());
    }
  }

  void end(String machine) {
    if (machines.remove(machine) != null) {
      surplus.remove(machine);
      cluster.loseNode(machine);
    }
  }

  List<ClusterNode> nodes(Call call, Collection<String> names) {
    return names.isEmpty() ? List.of() : cluster.access().nodesNamed(call, names);
  }

  void edit(Call call, Collection<String> names, UpdateOptions options) {
    NodeEdit edit = NodeEdit.builder().update(options).build();
    nodes(call, names).forEach(node -> cluster.access().edit(call, node, edit));
  }
}
