package io.nodepools.custom.internal.cluster;

import io.nodepools.Plan;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.internal.Text;
import io.nodepools.internal.engine.ReadablePlan;
import io.nodepools.spi.Step;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A plan for a whole cluster, and what is needed to apply it and to tell if it is stale. */
final class ClusterPlan extends ReadablePlan {
  private final Intent intent;
  private final String origin;
  private final ClusterState.Revision revision;

  ClusterPlan(Intent intent, Session session, Outline outline) {
    super(
        intent.title(),
        Stream.concat(
                session
                    .recorded()
                    .flatMap(ClusterState::running)
                    .map(Operations::describeWait)
                    .stream(),
                outline.steps.stream().map(Step::description))
            .toList(),
        outline.removed,
        outline.drained,
        outline.moves.values(),
        false,
        outline.warnings,
        outline.blockers);
    this.intent = intent;
    this.origin = session.site().store().location();
    this.revision = revisionIn(session);
  }

  static ClusterPlan from(Plan plan, Site site) {
    if (plan instanceof ClusterPlan ours && ours.origin.equals(site.store().location())) {
      return ours;
    }
    throw Versions.invalid(
        "The plan to "
            + plan.title()
            + " was not made for the cluster recorded in "
            + site.store().location());
  }

  Intent intent() {
    return intent;
  }

  /**
   * A record that is gone is left to {@link #requireCovers}, as a finished termination has none.
   */
  void requireCurrent(Session session) {
    if (session.recorded().isPresent() && !revisionIn(session).follows(revision, intent.author())) {
      throw stale("somebody else has changed the cluster");
    }
  }

  /** Refuses a fresh outline that disturbs a machine which this plan did not show. */
  void requireCovers(Session session, Outline fresh) {
    if (session.recorded().isEmpty() && revision.number() > 0 && !fresh.steps.isEmpty()) {
      throw stale("the cluster's record is gone");
    }
    Set<String> unseen = new LinkedHashSet<>(fresh.drained);
    drainedNodes().forEach(unseen::remove);
    unseen.addAll(fresh.removed);
    removedNodes().forEach(unseen::remove);
    if (!unseen.isEmpty()) {
      throw stale("it would now also affect " + Text.nodes(List.copyOf(unseen)));
    }
  }

  private static ClusterState.Revision revisionIn(Session session) {
    return session.recorded().map(ClusterState::revision).orElse(ClusterState.Revision.NONE);
  }
}
