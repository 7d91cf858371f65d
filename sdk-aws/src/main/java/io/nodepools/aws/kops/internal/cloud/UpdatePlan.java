package io.nodepools.aws.kops.internal.cloud;

import io.nodepools.Blocker;
import io.nodepools.Plan;
import io.nodepools.internal.engine.PlanFormat;
import java.util.List;

/**
 * What an update of a cluster would do. It is for reading: the update itself is asked for by its
 * options.
 */
record UpdatePlan(
    String title,
    List<String> steps,
    List<String> removedNodes,
    List<String> drainedNodes,
    List<PodMove> movedPods,
    boolean isDelegated,
    List<String> warnings,
    List<Blocker> blockers)
    implements Plan {
  @Override
  public String toJson() {
    return PlanFormat.json(this);
  }

  @Override
  public String toString() {
    return PlanFormat.table(this);
  }
}
