package io.nodepools.testkit.simulation;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolOptions;
import io.nodepools.PoolNode;
import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.testkit.FakeSpec;
import io.nodepools.testkit.internal.RawCluster;
import io.nodepools.testkit.simulation.Target.Gap;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The target of each kind of call, as the manual states it. */
final class Targets {
  private static final String RESIZED = "the pool's size";
  private static final String CORDON_MARK = "nodepools.io/cordoned";

  private final RawCluster cluster;

  Targets(RawCluster cluster) {
    this.cluster = cluster;
  }

  Target created(NodepoolOptions<FakeSpec> options) {
    return call -> {
      List<Gap> gaps = poolGaps();
      int desired = options.size().desired();
      if (cluster.size().desired() != desired) {
        gaps.add(Gap.unlessWarnedOf(RESIZED, "the size is not " + desired));
      }
      addReadinessGap(gaps, Math.min(desired, cluster.size().desired()));
      return gaps;
    };
  }

  Target scaled(ScaleOptions options) {
    return call -> {
      List<Gap> gaps = poolGaps();
      options.desired().ifPresent(desired -> addSizeGaps(gaps, call, desired));
      options.desired().ifPresent(desired -> addReadinessGap(gaps, desired));
      Size size = cluster.size();
      // The bounds of a pinned pool move with whoever sets its count.
      if (!size.isPinned() || !call.wasResizedByOthers()) {
        require(gaps, options.min().orElse(size.min()) == size.min(), "the minimum differs");
        require(gaps, options.max().orElse(size.max()) == size.max(), "the maximum differs");
      }
      return gaps;
    };
  }

  Target accepted(int desired) {
    return momentary(
        call ->
            cluster.size().desired() == desired || call.expectedSize().equals(Optional.of(desired)),
        "the size never was " + desired);
  }

  Target increasedBy(int delta) {
    return momentary(
        call -> cluster.size().desired() >= call.firstReading().size().desired() + delta,
        "the size did not rise by " + delta);
  }

  Target decreasedBy(int delta) {
    return momentary(
        call ->
            call.sizeChange <= -delta
                || cluster.size().desired() <= call.firstReading().size().desired() - delta,
        "the size did not fall by " + delta);
  }

  /** A group ends exactly the named machines, and so not the replacement of one that vanishes. */
  Target deletedFromGroup(List<String> names) {
    return call -> {
      List<Gap> gaps = stillThere(names::contains);
      long counted =
          call.firstReading().machines().stream()
              .filter(machine -> !machine.surplus() && call.ended.contains(machine.name()))
              .count();
      require(
          gaps,
          call.wasResizedByOthers() || call.sizeChange == -counted,
          "the size did not fall with the machines");
      return gaps;
    };
  }

  Target removed(List<String> names) {
    return call -> {
      List<Gap> gaps = stillThere(names::contains);
      CallRecord.Reading first = call.firstReading();
      long counted =
          first.machines().stream()
              .filter(machine -> names.contains(machine.name()) && !machine.surplus())
              .count();
      long left = first.size().desired() - counted;
      require(
          gaps,
          call.wasResizedByOthers() || cluster.size().desired() == left,
          "the size is not " + left);
      return gaps;
    };
  }

  Target updated(String key, String value, List<Taint> taints) {
    Set<String> launchedWithout = new HashSet<>();
    return call -> {
      List<Gap> gaps = poolGaps();
      if (!value.equals(cluster.labels().get(key)) || !cluster.taints().containsAll(taints)) {
        gaps.add(Gap.of("the pool lacks the label or a taint"));
        cluster.machines().forEach(machine -> launchedWithout.add(machine.name()));
      }
      for (PoolNode machine : cluster.machines()) {
        String name = machine.name();
        if (machine.node().isPresent()) {
          ClusterNode node = machine.node().get();
          require(
              gaps,
              value.equals(node.labels().get(key)) && node.taints().containsAll(taints),
              name + " lacks the label or a taint");
        } else if (launchedWithout.contains(name) && machine.failure().isEmpty()) {
          gaps.add(Gap.unlessWarnedOfStarting(name, name + " will join without the label"));
        }
      }
      addCordonGaps(gaps, call);
      return gaps;
    };
  }

  Target upgraded(String version) {
    return rolledOut(
        () -> cluster.version().filter(version::equals).isPresent(),
        node -> node.kubeletVersion().startsWith("v" + version + "."));
  }

  Target respecified(FakeSpec spec) {
    return rolledOut(
        () -> cluster.spec().filter(spec::equals).isPresent(),
        node -> node.allocatable().get("cpu") == spec.cpu() * 1000L);
  }

  Target ensured(NodepoolOptions<FakeSpec> declared) {
    Target labelled = updated(Operations.LABEL, declared.labels().get(Operations.LABEL), List.of());
    Target rolled = respecified(declared.spec());
    return call -> {
      if (!call.hasLooked() || call.firstReading().size().max() == 0) {
        return poolGaps();
      }
      List<Gap> gaps = new ArrayList<>(labelled.gaps(call));
      gaps.addAll(rolled.gaps(call));
      require(gaps, cluster.labels().equals(declared.labels()), "the pool has other labels");
      require(
          gaps,
          cluster.size().min() == declared.size().min()
              && cluster.size().max() == declared.size().max(),
          "the bounds differ");
      return gaps;
    };
  }

  Target emptied() {
    return call -> stillThere(name -> true);
  }

  Target maintained() {
    return call -> {
      List<Gap> gaps = new ArrayList<>();
      for (ClusterNode node : cluster.nodes()) {
        if (!node.annotations().containsKey("maintenance.nodepools.io/done")) {
          gaps.add(Gap.unlessWarnedOf("joined meanwhile", node.name() + " is not maintained"));
        }
      }
      addCordonGaps(gaps, call);
      return gaps;
    };
  }

  Target replaced(List<String> names) {
    return call -> {
      List<Gap> gaps = stillThere(names::contains);
      addCordonGaps(gaps, call);
      return gaps;
    };
  }

  /** A call may finish an earlier one instead. Even so, no node may be older than all calls. */
  Target allReplaced(List<String> original) {
    return call -> {
      List<Gap> gaps = stillThere(original::contains);
      for (PoolNode machine : cluster.machines()) {
        if (call.firstReading().machine(machine.name()).isPresent()) {
          gaps.add(Gap.unlessWarnedOf("earlier replacement", machine.name() + " is not replaced"));
        }
      }
      addCordonGaps(gaps, call);
      return gaps;
    };
  }

  Target drained(Supplier<List<ClusterNode>> nodes) {
    return new Target() {
      @Override
      public List<Gap> gaps(CallRecord call) {
        return nodes.get().stream()
            .filter(node -> !node.cordoned())
            .map(node -> Gap.of(node.name() + " is not cordoned"))
            .toList();
      }

      @Override
      public List<ClusterNode> emptied() {
        return nodes.get();
      }
    };
  }

  Target uncordoned() {
    return call ->
        cluster.nodes().stream()
            .filter(node -> node.cordoned() && node.annotations().containsKey(CORDON_MARK))
            .map(node -> Gap.of(node.name() + " is still cordoned"))
            .toList();
  }

  /** A pool that somebody creates afterwards is another one. */
  Target deleted() {
    return momentary(call -> !cluster.poolExists(), "the pool never went");
  }

  private Target rolledOut(Supplier<Boolean> templateHolds, Predicate<ClusterNode> isNew) {
    return call -> {
      List<Gap> gaps = poolGaps();
      require(gaps, templateHolds.get(), "the template is not the one asked for");
      for (PoolNode machine : cluster.machines()) {
        require(
            gaps,
            machine.upToDate() && machine.node().stream().allMatch(isNew),
            machine.name() + " is outdated");
      }
      addCordonGaps(gaps, call);
      return gaps;
    };
  }

  private static Target momentary(Predicate<CallRecord> holds, String otherwise) {
    return new Target() {
      @Override
      public List<Gap> gaps(CallRecord call) {
        return holds.test(call) ? List.of() : List.of(Gap.of(otherwise));
      }

      @Override
      public boolean mustLast() {
        return false;
      }
    };
  }

  private List<Gap> poolGaps() {
    List<Gap> gaps = new ArrayList<>();
    require(gaps, cluster.poolExists(), "there is no pool");
    return gaps;
  }

  private List<Gap> stillThere(Predicate<String> goes) {
    List<Gap> gaps = new ArrayList<>();
    for (PoolNode machine : cluster.machines()) {
      require(gaps, !goes.test(machine.name()), machine.name() + " is still there");
    }
    return gaps;
  }

  /** A call does not undo a rise that follows its own write, but says so. A plan is then stale. */
  private void addSizeGaps(List<Gap> gaps, CallRecord call, int desired) {
    require(gaps, cluster.size().desired() >= desired, "the size is below " + desired);
    if (cluster.size().desired() > desired) {
      String text = "the size is above " + desired;
      boolean mayWarn = call.plan().isEmpty() && call.wasResizedByOthers();
      gaps.add(mayWarn ? Gap.unlessWarnedOf(RESIZED, text) : Gap.of(text));
    }
  }

  private void addReadinessGap(List<Gap> gaps, int desired) {
    long ready = cluster.machines().stream().filter(PoolNode::ready).count();
    require(gaps, ready >= desired, "fewer than " + desired + " nodes are ready");
  }

  private void addCordonGaps(List<Gap> gaps, CallRecord call) {
    for (String name : call.cordoned) {
      cluster
          .node(name)
          .ifPresent(
              node ->
                  gaps.add(
                      Gap.unlessWarnedOf(
                          "node " + name + " is left to campaign", name + " is left cordoned")));
    }
  }

  private static void require(List<Gap> gaps, boolean holds, String otherwise) {
    if (!holds) {
      gaps.add(Gap.of(otherwise));
    }
  }
}
