package io.nodepools.custom.internal.cluster;

import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.UpgradeOptions;
import io.nodepools.custom.KubespraySpec;
import io.nodepools.custom.ReconcileOptions;
import io.nodepools.custom.WorkerPool;
import io.nodepools.custom.internal.Roles;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.Operation;
import io.nodepools.internal.Text;
import io.nodepools.internal.engine.Calls;
import io.nodepools.internal.engine.Marks;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;

/** The steps of a reconcile that bring machines to a new version or to new settings. */
final class Upgrades {
  private final Session session;
  private final Course course;
  private final Outline outline;
  private final Target target;
  private final Roles wanted;
  private final ReconcileOptions options;
  private final Drains drains;

  Upgrades(
      Session session, Course course, Outline outline, Target target, ReconcileOptions options) {
    this.session = session;
    this.course = course;
    this.outline = outline;
    this.target = target;
    this.wanted = new Roles(target.spec());
    this.options = options;
    this.drains = new Drains(session, options.drain());
  }

  void checkVersions() {
    ClusterState state = course.expected;
    for (String name : Commands.bystanders(state, Set.of())) {
      String actual = Versions.actual(state, name, course.nodes.get(name));
      String next = wanted.versionOf(name);
      if (!course.isSkipped(name)) {
        Versions.checkStep("Machine " + name, actual, next);
      } else if (!next.equals(state.roles().versionOf(name))) {
        // It has to be able to catch up in one step when it is back.
        Versions.checkStep("Skipped worker " + name, actual, next);
      }
      if (state.roles().core().contains(name) && state.isControlPlaneBehind()) {
        // A failed upgrade may have replaced the kubelet and not yet the API server.
        Versions.checkStep("Machine " + name, state.member(name).version(), next);
      }
    }
  }

  void upgradeControlPlane() {
    UnaryOperator<ClusterState> change = course.recording(target.level(), List.of());
    ClusterState next = change.apply(course.expected);
    List<String> core = Commands.bystanders(next, next.roles().workers());
    if (course.outdated(next, core).isEmpty()) {
      return;
    }
    foreseeUpgrade(core);
    String title = Operation.Kind.UPGRADE_CORE.title(core);
    outline.add(
        "Bring the control plane on "
            + Text.some(core)
            + " to "
            + target.spec().kubernetesVersion()
            + " and the spec's settings with "
            + target.release()
            + ", one machine at a time",
        () -> {
          session.reach().requireBystanders(title);
          Collection<ClusterNode> before = session.nodes(core).values();
          new Operations(session)
              .perform(
                  Operation.Kind.UPGRADE_CORE,
                  core,
                  state -> Drains.aboutToCordon(change.apply(state), before),
                  drains.asVariables());
          drains.putBack(core);
        });
    course.expected = course.installed(next, core);
  }

  void upgradePool(WorkerPool pool) {
    List<String> behind = course.outdated(course.expected, pool.machines());
    List<String> skipped =
        pool.machines().stream()
            .filter(
                name ->
                    course.isSkipped(name)
                        && Versions.isOutdated(course.expected, name, course.nodes.get(name)))
            .toList();
    if (!skipped.isEmpty()) {
      outline.warnings.add(Text.some(skipped) + " will stay outdated, being skipped");
    }
    boolean leftMarked =
        pool.machines().stream()
            .filter(name -> !course.isSkipped(name))
            .map(course.nodes::get)
            .anyMatch(node -> node != null && Marks.isChosenForUpgrade(node));
    if (behind.isEmpty() && !leftMarked) {
      return;
    }
    foreseeUpgrade(behind);
    Change<KubespraySpec> change =
        Change.upgrade(pool.name(), UpgradeOptions.builder().build())
            .withDrain(options.drain())
            .withRollout(options.rollout());
    outline.add(
        behind.isEmpty()
            ? "Uncordon the upgraded nodes of pool " + pool.name()
            : "Drain "
                + Text.nodes(behind)
                + " of pool "
                + pool.name()
                + " in batches, and bring them to "
                + pool.kubernetesVersion().orElse(target.spec().kubernetesVersion())
                + " and the spec's settings",
        () -> Calls.nested(session.call(), run -> PoolDriver.within(session).apply(change, run)));
  }

  /** The drain's own warnings are for nodes that are emptied together, which these are not. */
  private void foreseeUpgrade(List<String> machines) {
    drains.foresee(outline, machines.stream().filter(course.nodes::containsKey).toList(), false);
    machines.stream()
        .filter(name -> wanted.isNode(name) && !course.nodes.containsKey(name))
        .forEach(outline.drained::add);
    if (options.drain().disableEviction()) {
      outline.warnings.add(
          "pods are deleted rather than evicted, so disruption budgets do not hold");
    }
  }
}
