package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.Budget;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A plan as its reader sees it, and what is needed to apply it and to tell if it is stale. */
final class ReviewedPlan extends ReadablePlan {
  private record Move(String pod, String node, Optional<String> controller, List<String> budgets)
      implements PodMove {}

  private final Map<String, String> touchedUids;
  private final String origin;

  private final Object subject;

  /**
   * Freezes a draft.
   *
   * @param origin where the plan may be applied
   * @param subject what the engine that made it needs in order to plan the change again
   */
  ReviewedPlan(Draft draft, String origin, Object subject) {
    super(
        draft.title(),
        draft.descriptions(),
        draft.removed(),
        draft.evacuation().stream()
            .flatMap(all -> all.nodes().stream())
            .map(ClusterNode::name)
            .toList(),
        draft.evacuation().map(ReviewedPlan::moves).orElse(List.of()),
        draft.isDelegated(),
        draft.warnings(),
        draft.blockers());
    this.touchedUids = Map.copyOf(draft.touchedUids());
    this.origin = origin;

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
