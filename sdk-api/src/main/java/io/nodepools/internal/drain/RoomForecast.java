package io.nodepools.internal.drain;

import static java.util.stream.Collectors.joining;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.internal.CampaignMarks;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.port.ClusterPod;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the pods that a plan leaves with nowhere to go: while their node is out of service, and
 * once a rollout has replaced every node. It is an estimate, which leaves out the affinity between
 * pods, spread, host ports and preemption.
 */
final class RoomForecast {
  private static final Comparator<ClusterPod> LARGEST_FIRST =
      Comparator.comparingLong(FreeRoom::cpu).thenComparingLong(FreeRoom::memory).reversed();

  private final PlanDraft draft;
  private final PlannedDrain drain;
  private final Optional<NewNodes> newNodes;
  private final PodRules rules;
  private final List<ClusterNode> heaviest;
  private final Set<String> going;
  private final List<ClusterNode> inService;
  private final FreeRoom meanwhile = new FreeRoom();
  private final FreeRoom afterwards = new FreeRoom();
  private final boolean podsMayNotFit;
  private final Set<String> reported = new HashSet<>();

  /** Starts with the cluster's nodes empty. */
  RoomForecast(
      PlanDraft draft, PlannedDrain drain, List<ClusterNode> cluster, Optional<NewNodes> newNodes) {
    this.draft = draft;
    this.drain = drain;
    this.newNodes = newNodes;
    this.rules = drain.forecast().rules();
    this.heaviest = Collections.max(drain.waves(), Comparator.comparingLong(this::weight));
    this.going = PoolNodes.nameSet(drain.nodes());
    Set<String> emptied = PoolNodes.nameSet(heaviest);
    this.inService = cluster.stream().filter(this::takesPods).map(RoomForecast::onceBack).toList();
    inService.stream()
        .filter(node -> !emptied.contains(node.name()))
        .forEach(node -> meanwhile.add(node.name(), node));
    newNodes.ifPresent(
        expected -> {
          ClusterNode sample = expected.successor().apply(heaviest.get(0));
          IntStream.range(0, expected.starting() + expected.added())
              .forEach(index -> meanwhile.add("", sample));
        });
    this.podsMayNotFit =
        newNodes
            .filter(expected -> !drain.nodes().stream().allMatch(node -> isAsGood(expected, node)))
            .isPresent();
    newNodes
        .filter(unused -> podsMayNotFit)
        .ifPresent(
            expected -> {
              drain
                  .nodes()
                  .forEach(node -> afterwards.add(node.name(), expected.successor().apply(node)));
              staying().forEach(node -> afterwards.add(node.name(), node));
              ClusterNode sample = expected.successor().apply(heaviest.get(0));
              IntStream.range(0, expected.added()).forEach(index -> afterwards.add("", sample));
            });
  }

  /** Counts one of the cluster's live pods. A successor starts with the daemons of the old node. */
  void occupy(ClusterPod pod) {
    meanwhile.occupy(pod);
    if (!going.contains(pod.node()) || pod.mirror() || pod.isOf("DaemonSet")) {
      afterwards.occupy(pod);
    }
  }

  void report() {
    if (podsMayNotFit) {
      List<ClusterPod> displaced = moving(drain.nodes());
      displaced.removeIf(pod -> afterwards.placeAtHome(pod, needs(pod)));
      reportHomeless("the new nodes", displaced, afterwards);
    }
    reportHomeless("the remaining nodes", moving(withoutReplacement(heaviest)), meanwhile);
    if (drain.waves().size() > 1) {
      reportTiedToTheirNode();
    }
    newNodes.filter(NewNodes::zoneMayChange).ifPresent(this::warnOfZones);
  }

  /** Most upgrades change nothing that a pod asks for, and need no second model of the pool. */
  private boolean isAsGood(NewNodes expected, ClusterNode node) {
    ClusterNode successor = expected.successor().apply(node);
    return successor.allocatable().equals(node.allocatable())
        && moving(List.of(node)).stream().allMatch(pod -> needs(pod).match(successor));
  }

  private void reportHomeless(String nodes, List<ClusterPod> pods, FreeRoom room) {
    pods.sort(LARGEST_FIRST);
    boolean noNode = room.nodes().findAny().isEmpty();
    Map<PodNeeds, Boolean> matched = new HashMap<>();
    List<ClusterPod> tooLarge = new ArrayList<>();
    List<ClusterPod> ruledOut = new ArrayList<>();
    for (ClusterPod pod : pods) {
      PodNeeds needs = needs(pod);
      if (!room.place(needs) && reported.add(pod.uid())) {
        boolean someMatch =
            matched.computeIfAbsent(needs, key -> noNode || room.nodes().anyMatch(key::match));
        (someMatch ? tooLarge : ruledOut).add(pod);
      }
    }
    report(nodes, tooLarge, some -> noNode ? "since none is in service" : needing(some));
    report(nodes, ruledOut, some -> "given the node selector, affinity, tolerations and volumes");
  }

  /** The lighter waves find room, unless their pods can run on no other node at all. */
  private void reportTiedToTheirNode() {
    Map<PodNeeds, List<String>> firstHosts = new HashMap<>();
    List<ClusterPod> tied = new ArrayList<>();
    for (List<ClusterNode> wave : drain.waves()) {
      for (ClusterPod pod : moving(withoutReplacement(wave))) {
        List<String> hosts =
            firstHosts.computeIfAbsent(
                needs(pod),
                key ->
                    inService.stream()
                        .filter(key::areMetBy)
                        .limit(2)
                        .map(ClusterNode::name)
                        .toList());
        if (hosts.stream().allMatch(pod.node()::equals) && reported.add(pod.uid())) {
          tied.add(pod);
        }
      }
    }
    report("the remaining nodes", tied, some -> "which only the present node suits");
  }

  private void warnOfZones(NewNodes expected) {
    Map<PodNeeds, Boolean> hasOtherHost = new HashMap<>();
    List<String> tied = new ArrayList<>();
    for (ClusterNode node : drain.nodes()) {
      ClusterNode successor = expected.successor().apply(node);
      Map<String, String> labels = new HashMap<>(successor.labels());
      labels.replaceAll((key, value) -> key.endsWith("/zone") ? "another" : value);
      ClusterNode elsewhere = successor.toBuilder().labels(labels).build();
      for (ClusterPod pod : moving(List.of(node))) {
        PodNeeds needs = needs(pod);
        if (needs.match(successor)
            && !needs.match(elsewhere)
            && !hasOtherHost.computeIfAbsent(needs, key -> staying().anyMatch(key::areMetBy))) {
          tied.add(pod.id());
        }
      }
    }
    if (!tied.isEmpty()) {
      draft.warn(
          "the backend chooses the zone of a new node, and in another zone there is no room for "
              + Text.count(tied.size(), "pod")
              + ": "
              + Text.some(tied));
    }
  }

  private void report(String nodes, List<ClusterPod> pods, Function<List<ClusterPod>, String> why) {
    if (rules.options().requireRoom()) {
      for (ClusterPod pod : pods) {
        String reason = nodes + " have no room for it, " + why.apply(List.of(pod));
        draft.block(
            PodRules.blocker(
                Blocker.Kind.NO_ROOM, pod, reason + "; add a node, or see requireRoom", List.of()));
      }
    } else if (!pods.isEmpty()) {
      draft.warn(
          "%s have no room for %s, %s: %s"
              .formatted(
                  nodes,
                  Text.count(pods.size(), "pod"),
                  why.apply(pods),
                  Text.some(pods.stream().map(ClusterPod::id).toList())));
    }
  }

  private static String needing(List<ClusterPod> pods) {
    Map<String, Long> others = new TreeMap<>();
    pods.forEach(
        pod -> pod.requests().forEach((key, amount) -> others.merge(key, amount, Long::sum)));
    others.keySet().removeAll(Set.of("cpu", "memory"));
    return "needing %sm CPU and %s MiB of memory%s"
        .formatted(
            pods.stream().mapToLong(FreeRoom::cpu).sum(),
            pods.stream().mapToLong(FreeRoom::memory).sum() >> 20,
            others.entrySet().stream()
                .map(other -> " and " + other.getValue() + " of " + other.getKey())
                .collect(joining()));
  }

  /** An orphan's replacement exists already, and local data has a warning of its own. */
  private List<ClusterPod> moving(List<ClusterNode> nodes) {
    List<ClusterPod> pods = new ArrayList<>(drain.podsOn(nodes));
    pods.removeIf(
        pod ->
            !pod.isLive()
                || pod.controller().isEmpty()
                || pod.orphan().isPresent()
                || rules.awaitsJob(pod)
                || rules.volumes().holdLocalData(pod));
    return pods;
  }

  /**
   * A node that an interrupted campaign or upgrade in place has cordoned is given back before the
   * next goes.
   */
  private boolean takesPods(ClusterNode node) {
    return PodNeeds.isInService(node)
        || (rules.purpose() == Purpose.MAINTENANCE && CampaignMarks.holdsCordon(node))
        || (node.ready()
            && rules.purpose() == Purpose.UPGRADE
            && NodeMarks.isChosen(node, Purpose.UPGRADE));
  }

  /** Kubernetes lifts its own taints when a node returns to service. */
  private static ClusterNode onceBack(ClusterNode node) {
    return PodNeeds.isInService(node)
        ? node
        : node.toBuilder()
            .taints(
                node.taints().stream()
                    .filter(taint -> !taint.key().startsWith("node.kubernetes.io/"))
                    .toList())
            .build();
  }

  private Stream<ClusterNode> staying() {
    return inService.stream().filter(node -> !going.contains(node.name()));
  }

  private PodNeeds needs(ClusterPod pod) {
    return rules.volumes().needs(pod);
  }

  private long weight(List<ClusterNode> wave) {
    return drain.podsOn(withoutReplacement(wave)).stream()
            .mapToLong(pod -> FreeRoom.cpu(pod) + 1)
            .sum()
        + wave.size();
  }

  private List<ClusterNode> withoutReplacement(List<ClusterNode> wave) {
    return wave.subList(Math.min(drain.replaced(), wave.size()), wave.size());
  }
}
