package io.nodepools.internal.engine;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.PoolNode;
import io.nodepools.Size;
import io.nodepools.UncordonScope;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.spi.Step;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A plan while it is being made, with the work behind each step. */
final class Draft {
  private final String title;
  private final List<String> descriptions = new ArrayList<>();
  private final List<Consumer<Run>> work = new ArrayList<>();
  private final List<Step> waits = new ArrayList<>();
  private final List<Blocker> blockers = new ArrayList<>();
  private final Set<String> warnings = new LinkedHashSet<>();
  private final Map<String, String> touchedUids = new LinkedHashMap<>();
  private final List<String> removed = new ArrayList<>();
  private @Nullable Evacuation evacuation;
  private @Nullable Size targetSize;
  private boolean needsCaller;
  private boolean delegated;

  /**
   * The nodes that are emptied.
   *
   * @param waves the groups of nodes that are out of service together
   * @param replaced how many nodes of a wave get a stand-in beforehand
   */
  record Evacuation(Forecast forecast, List<List<ClusterNode>> waves, int replaced) {
    List<ClusterNode> nodes() {
      return waves.stream().flatMap(List::stream).toList();
    }

    List<ClusterPod> pods() {
      return podsOn(nodes());
    }

    List<ClusterPod> podsOn(List<ClusterNode> nodes) {
      return nodes.stream().flatMap(node -> forecast.podsLeaving(node.name()).stream()).toList();
    }
  }

  Draft(String title) {
    this.title = title;
  }

  static List<ClusterNode> registered(List<PoolNode> nodes) {
    return nodes.stream().flatMap(node -> node.node().stream()).toList();
  }

  static String describeNodes(List<ClusterNode> nodes) {
    return Text.nodes(nodes.stream().map(ClusterNode::name).toList());
  }

  void add(List<Step> more) {
    show(more);
    work.add(run -> run.perform(more));
  }

  void add(String description, Runnable action) {
    add(List.of(Step.of(description, call -> action.run())));
  }

  /** Shows these steps, and leaves it to the action to perform them or their later equivalent. */
  void addDeferred(List<Step> shown, Runnable action) {
    show(shown);
    work.add(run -> action.run());
  }

  /** Adds a step that this process has to see through, so that the call cannot detach. */
  void addAttended(String description, Runnable action) {
    needsCaller = true;
    add(description, action);
  }

  /** Adds a closing wait, which a detached call leaves out. */
  void addWait(String goal, Supplier<Optional<String>> pending) {
    addWait(Step.of("Wait until " + goal, call -> call.await(goal, pending)));
  }

  void addWait(Step wait) {
    waits.add(wait);
  }

  /** Adds the step that drains these nodes together. */
  void addDrain(Forecast forecast, List<ClusterNode> nodes, Runnable drain) {
    if (!nodes.isEmpty()) {
      evacuates(new Evacuation(forecast, List.of(nodes), 0));
      int parallel = Math.min(forecast.rules().options().parallel(), nodes.size());
      addAttended(
          "Cordon and drain "
              + describeNodes(nodes)
              + (nodes.size() > 1 ? ", " + parallel + " at a time" : ""),
          drain);
    }
  }

  /** Adds the step that lifts cordons and marks from those of the nodes that have any. */
  void addRelease(Marks marks, List<ClusterNode> nodes, UncordonScope scope) {
    List<ClusterNode> held =
        nodes.stream().filter(node -> Marks.needsRelease(node, scope)).toList();
    if (!held.isEmpty()) {
      touches(held);
      add("Uncordon and unmark " + describeNodes(held), () -> marks.release(held, scope));
    }
  }

  void evacuates(Evacuation planned) {
    evacuation = planned;
    touches(planned.nodes());
    planned.pods().forEach(pod -> planned.forecast().blocker(pod).ifPresent(blockers::add));
    if (planned.forecast().rules().options().disableEviction()) {
      warn("pods are deleted rather than evicted, so disruption budgets do not hold");
    } else if (planned.forecast().budgets().areUnreadable()) {
      warn(
          "budgets still hold, but cannot be foreseen without permission to list"
              + " poddisruptionbudgets");
    }
  }

  void removes(List<PoolNode> nodes) {
    for (PoolNode node : nodes) {
      removed.add(node.name());
      touchedUids.put(node.name(), node.node().map(ClusterNode::uid).orElse(""));
    }
  }

  void delegates() {
    delegated = true;
  }

  boolean isDelegated() {
    return delegated;
  }

  void resizesTo(Size size) {
    targetSize = size;
  }

  void block(Blocker.Kind kind, String reason) {
    blockers.add(Blocker.builder(kind, reason).build());
  }

  void warn(String warning) {
    warnings.add(warning);
  }

  String title() {
    return title;
  }

  boolean hasSteps() {
    return !descriptions.isEmpty();
  }

  List<String> descriptions() {
    return Stream.concat(descriptions.stream(), waits.stream().map(Step::description)).toList();
  }

  List<Blocker> blockers() {
    return blockers;
  }

  Set<String> warnings() {
    return warnings;
  }

  List<String> removed() {
    return removed;
  }

  /** The UID, or the empty text, of every node that is removed, drained or uncordoned. */
  Map<String, String> touchedUids() {
    return touchedUids;
  }

  Optional<Evacuation> evacuation() {
    return Optional.ofNullable(evacuation);
  }

  Optional<Size> targetSize() {
    return Optional.ofNullable(targetSize);
  }

  /** Runs the steps, unless something that is already known would stop them. */
  void carryOut(Run run) {
    boolean waitsOnBudgets =
        evacuation != null && evacuation.forecast().rules().waitsOnBlockingBudgets();
    if (blockers.stream()
        .anyMatch(blocker -> !waitsOnBudgets || blocker.kind() != Blocker.Kind.BUDGET)) {
      blockers.stream()
          .filter(blocker -> blocker.pod().isPresent())
          .forEach(run.progress()::blocked);
      throw new NodepoolException(Code.BLOCKED, "Cannot " + title, blockers);
    }
    boolean detach = run.options().detach();
    if (detach && needsCaller) {
      throw new NodepoolException(
          Code.UNSUPPORTED,
          "Cannot detach from '"
              + title
              + "': this process has to see a drain, a replacement or a later step through");
    }
    warnings.forEach(run.progress()::warn);
    work.forEach(part -> part.accept(run));
    run.perform(detach ? List.of() : waits);
  }

  private void show(List<Step> steps) {
    steps.forEach(step -> descriptions.add(step.description()));
    needsCaller |= steps.stream().anyMatch(Step::isAttended);
  }

  private void touches(List<ClusterNode> nodes) {
    nodes.forEach(node -> touchedUids.put(node.name(), node.uid()));
  }
}
