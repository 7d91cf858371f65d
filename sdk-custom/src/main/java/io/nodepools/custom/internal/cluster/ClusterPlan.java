package io.nodepools.custom.internal.cluster;

import io.nodepools.Blocker;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.internal.Text;
import io.nodepools.internal.engine.PlanFormat;
import io.nodepools.spi.Step;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** A plan for a whole cluster, and what is needed to apply it and to tell if it is stale. */
final class ClusterPlan implements Plan {
  private final Intent intent;
  private final String origin;
  private final ClusterState.Revision revision;
  private final List<String> steps;
  private final List<String> removed;
  private final List<String> drained;
  private final List<PodMove> moves;
  private final List<String> warnings;
  private final List<Blocker> blockers;

  ClusterPlan(Intent intent, Session session, Outline outline) {
    this.intent = intent;
    this.origin = session.site().store().location();
    this.revision = revisionIn(session);
    this.steps =
        Stream.concat(
                session
                    .recorded()
                    .flatMap(ClusterState::running)
                    .map(Operations::describeWait)
                    .stream(),
                outline.steps.stream().map(Step::description))
            .toList();
    this.removed = List.copyOf(outline.removed);
    this.drained = List.copyOf(outline.drained);
    this.moves = List.copyOf(outline.moves.values());
    this.warnings = List.copyOf(outline.warnings);
    this.blockers = List.copyOf(outline.blockers);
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
    drained.forEach(unseen::remove);
    unseen.addAll(fresh.removed);
    removed.forEach(unseen::remove);
    if (!unseen.isEmpty()) {
      throw stale("it would now also affect " + Text.nodes(List.copyOf(unseen)));
    }
  }

  @Override
  public String title() {
    return intent.title();
  }

  @Override
  public List<String> steps() {
    return steps;
  }

  @Override
  public List<String> removedNodes() {
    return removed;
  }

  @Override
  public List<String> drainedNodes() {
    return drained;
  }

  @Override
  public List<PodMove> movedPods() {
    return moves;
  }

  @Override
  public boolean isDelegated() {
    return false;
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

  private NodepoolException stale(String why) {
    return new NodepoolException(
        Code.STALE_PLAN, "The plan to " + title() + " is stale: " + why + ". Plan again");
  }

  private static ClusterState.Revision revisionIn(Session session) {
    return session.recorded().map(ClusterState::revision).orElse(ClusterState.Revision.NONE);
  }
}
