package io.nodepools.internal.engine;

import io.nodepools.Blocker;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.internal.Text;
import io.nodepools.spi.Budget;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A plan as its reader sees it, and what is needed to apply it and to tell if it is stale. */
final class ReviewedPlan implements Plan {
  private record Move(String pod, String node, Optional<String> controller, List<String> budgets)
      implements PodMove {}

  private final String title;
  private final List<String> steps;
  private final List<String> removedNodes;
  private final List<String> drainedNodes;
  private final List<PodMove> movedPods;
  private final List<String> warnings;
  private final List<Blocker> blockers;
  private final Map<String, String> touchedUids;
  private final String origin;
  private final boolean delegated;
  private final Object subject;

  /**
   * Freezes a draft.
   *
   * @param origin where the plan may be applied
   * @param subject what the engine that made it needs in order to plan the change again
   */
  ReviewedPlan(Draft draft, String origin, Object subject) {
    this.title = draft.title();
    this.steps = draft.descriptions();
    this.removedNodes = List.copyOf(draft.removed());
    this.drainedNodes =
        draft.evacuation().stream()
            .flatMap(all -> all.nodes().stream())
            .map(ClusterNode::name)
            .toList();
    this.movedPods = draft.evacuation().map(ReviewedPlan::moves).orElse(List.of());
    this.warnings = List.copyOf(draft.warnings());
    this.blockers = List.copyOf(draft.blockers());
    this.touchedUids = Map.copyOf(draft.touchedUids());
    this.origin = origin;
    this.delegated = draft.isDelegated();
    this.subject = subject;
  }

  /** Returns the plan if it was made for this origin. */
  static ReviewedPlan from(Plan plan, String origin) {
    if (plan instanceof ReviewedPlan reviewed && reviewed.origin.equals(origin)) {
      return reviewed;
    }
    throw new NodepoolException(
        Code.INVALID_ARGUMENT, "The plan to " + plan.title() + " was not made for " + origin);
  }

  Object subject() {
    return subject;
  }

  /** Refuses a fresh draft that touches a node which this plan did not show. */
  void requireCovers(Draft fresh) {
    List<String> unseen = new ArrayList<>();
    fresh
        .touchedUids()
        .forEach(
            (name, uid) -> {
              String seen = touchedUids.get(name);
              if (seen == null || (!seen.isEmpty() && !uid.isEmpty() && !seen.equals(uid))) {
                unseen.add(name);
              }
            });
    if (!unseen.isEmpty()) {
      throw stale("it would now also affect " + Text.nodes(unseen));
    }
  }

  NodepoolException stale(String why) {
    return new NodepoolException(
        Code.STALE_PLAN, "The plan to " + title + " is stale: " + why + ". Plan again");
  }

  @Override
  public String title() {
    return title;
  }

  @Override
  public List<String> steps() {
    return steps;
  }

  @Override
  public List<String> removedNodes() {
    return removedNodes;
  }

  @Override
  public List<String> drainedNodes() {
    return drainedNodes;
  }

  @Override
  public List<PodMove> movedPods() {
    return movedPods;
  }

  @Override
  public boolean isDelegated() {
    return delegated;
  }

  @Override
  public List<String> warnings() {
    return warnings;
  }

  @Override
  public List<Blocker> blockers() {
    return blockers;
  }

  @Override
  public String toJson() {
    return PlanFormat.json(this);
  }

  @Override
  public String toString() {
    return PlanFormat.table(this);
  }

  private static List<PodMove> moves(Draft.Evacuation evacuation) {
    Budgets budgets = evacuation.forecast().budgets();
    return evacuation.pods().stream()
        .<PodMove>map(
            pod ->
                new Move(
                    pod.id(),
                    pod.node(),
                    pod.controller(),
                    budgets.selecting(pod).stream().map(Budget::id).toList()))
        .toList();
  }
}
