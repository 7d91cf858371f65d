package io.nodepools.custom.internal.cluster;

import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.UpgradeOptions;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.KubespraySpec;
import io.nodepools.custom.ReconcileOptions;
import io.nodepools.custom.WorkerPool;
import io.nodepools.custom.internal.Ids;
import io.nodepools.custom.internal.Roles;
import io.nodepools.custom.internal.SpecJson;
import io.nodepools.custom.internal.Specs;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.custom.internal.state.Operation;
import io.nodepools.custom.internal.state.SpareNote;
import io.nodepools.custom.internal.state.Transitions;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import io.nodepools.internal.engine.Calls;
import io.nodepools.internal.engine.Marks;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Works out the steps from an installed cluster to a target. It writes nothing itself.
 *
 * <p>Machines leave before any joins, so that a dead one blocks nothing and an address can be
 * reused. They join at the version that the control plane has, and the control plane is upgraded
 * before any pool. Each step records only its own part of the target, and {@code expected} follows
 * the record as the steps so far will leave it.
 */
final class Reconciliation {
  private final Session session;
  private final Target target;
  private final ReconcileOptions options;
  private final Level last;
  private final Roles wanted;
  private final Drains drains;
  private final Membership membership;
  private final Outline outline = new Outline();
  private final Map<String, ClusterNode> nodes;
  private ClusterState expected;

  /** A spec to record, and the minor number of the release that goes with it. */
  private record Level(ClusterSpec spec, int release) {}

  private Reconciliation(Session session, Target target, ReconcileOptions options) {
    this.session = session;
    this.target = target;
    this.options = options;
    this.last = new Level(target.spec(), target.release().minor());
    this.wanted = new Roles(target.spec());
    this.drains = new Drains(session, options.drain());
    this.membership = new Membership(session);
    this.expected = session.state();
    this.nodes = new HashMap<>(session.nodes(expected.roles().members()));
  }

  static Intent intent(Site site, ClusterSpec spec, ReconcileOptions options) {
    return new Intent(
        "reconcile cluster " + site.name(),
        "reconcile " + Ids.digest(SpecJson.write(spec).toString()),
        options.deadMachines(),
        session -> outline(session, spec, options));
  }

  private static Outline outline(Session session, ClusterSpec spec, ReconcileOptions options) {
    Target target = Target.of(spec, session);
    session.aimAt(target);
    session.checkDeadMachines();
    if (session
        .recorded()
        .filter(state -> state.stage() == ClusterState.Stage.PROVISIONED)
        .isEmpty()) {
      return installation(session, target);
    }
    try {
      return new Reconciliation(session, target, options).update();
    } catch (NodepoolException e) {
      if (e.code() != Code.UNAUTHENTICATED || !session.isLocked()) {
        throw e;
      }
      // The certificate in it lasts a year.
      String kubeconfig = AdminKubeconfig.fetch(session, target.spec());
      session.save(state -> state.toBuilder().kubeconfig(Optional.of(kubeconfig)).build());
      return new Reconciliation(session, target, options).update();
    }
  }

  private static Outline installation(Session session, Target target) {
    Outline outline = new Outline();
    Set<String> machines = new Roles(target.spec()).members();
    List<String> left =
        session.recorded().stream()
            .flatMap(state -> state.members().keySet().stream())
            .filter(name -> !machines.contains(name))
            .toList();
    if (!left.isEmpty()) {
      outline.warnings.add(
          "what the failed installation put on " + Text.some(left) + " stays there");
    }
    outline.add(
        "Install Kubernetes "
            + target.spec().kubernetesVersion()
            + " with "
            + target.release()
            + " on "
            + Text.some(machines),
        () -> new Membership(session).provision(target));
    return outline;
  }

  private Outline update() {
    record(
        "Record how the machines are reached",
        state -> state.toBuilder().spec(Specs.withAccessOf(state.spec(), target.spec())).build());
    putBack();
    remove();
    checkVersions();
    // An upgrade that has begun is finished first: no worker may be ahead of the control plane.
    boolean upgradeBegun = expected.isControlPlaneBehind();
    Level before = upgradeBegun ? last : beforeUpgrade();
    record("Record the spec", recording(before, List.of()));
    if (upgradeBegun) {
      upgradeControlPlane();
    }
    joinWorkers(before);
    mark();
    // cluster.yml goes over every machine, and would update an outdated one without a drain.
    boolean appendsFirst = outdated(expected, expected.roles().members()).isEmpty();
    if (appendsFirst) {
      append(before);
    }
    upgradeControlPlane();
    record("Record the spec", recording(last, List.of()));
    target.spec().pools().forEach(this::upgradePool);
    if (!appendsFirst) {
      append(last);
    }
    expected.roles().core().stream()
        .filter(name -> wanted.isNode(name) && isLost(session.state(), name))
        .forEach(name -> outline.warnings.add(name + " has no Node; restart its kubelet"));
    return outline;
  }

  private void putBack() {
    List<String> staying =
        expected.at(Member.Stage.DRAINING).stream().filter(wanted.members()::contains).toList();
    if (!staying.isEmpty()) {
      outline.add(
          "Uncordon " + Text.nodes(staying) + ", left cordoned by an earlier call",
          () -> drains.putBack(staying));
      expected = Transitions.withStage(expected, staying, Member.Stage.JOINED);
    }
  }

  private void remove() {
    List<String> leaving =
        expected.roles().members().stream()
            .filter(
                name ->
                    !wanted.members().contains(name)
                        || expected.member(name).stage() == Member.Stage.LEAVING)
            .toList();
    if (leaving.isEmpty()) {
      return;
    }
    List<String> registered = leaving.stream().filter(nodes::containsKey).toList();
    outline.removed.addAll(leaving);
    outline.warnings.addAll(drains.foresee(outline, registered, true));
    leaving.stream()
        .filter(session.dead().forcedRemovals()::contains)
        .forEach(
            name ->
                outline.warnings.add(
                    name + " is given up without being cleaned if it cannot be reached"));
    outline.add(
        "Check that the control plane and " + Text.some(leaving) + " can be reached",
        () -> membership.checkRemoval(leaving));
    if (!registered.isEmpty()) {
      outline.add(
          "Cordon and drain " + Text.nodes(registered), () -> drains.drain(registered, true));
    }
    outline.add(
        "Remove and wipe " + Text.some(leaving),
        () -> membership.remove(leaving, Transitions::fitted));
    Map<String, SpareNote> notes = new LinkedHashMap<>();
    leaving.forEach(name -> notes.put(name, new SpareNote(SpareNote.Kind.RELEASED, "")));
    expected = Transitions.fitted(Transitions.withSpares(expected, notes));
    leaving.forEach(nodes::remove);
  }

  private void checkVersions() {
    for (String name : Commands.bystanders(expected, session.dead().skippedWorkers())) {
      String actual = Versions.actual(expected, name, nodes.get(name));
      if (!actual.equals(wanted.versionOf(name))) {
        Versions.checkStep("Machine " + name, actual, wanted.versionOf(name));
      }
    }
  }

  /** The target at the version and release that the cluster has now. */
  private Level beforeUpgrade() {
    String version = expected.spec().kubernetesVersion();
    List<WorkerPool> pools =
        target.spec().pools().stream()
            .map(
                pool ->
                    pool.toBuilder()
                        .kubernetesVersion(
                            pool.kubernetesVersion()
                                .filter(held -> !Versions.isOlder(version, held)))
                        .build())
            .toList();
    return new Level(
        target.spec().toBuilder().kubernetesVersion(version).pools(pools).build(),
        expected.release());
  }

  /** Records a spec for the machines that have a role already, and for these newcomers. */
  private UnaryOperator<ClusterState> recording(Level next, List<String> newcomers) {
    Set<String> added = Set.copyOf(newcomers);
    return state ->
        Transitions.fitted(
            Transitions.withSpec(
                state,
                Specs.withRolesFor(
                    next.spec(), name -> state.members().containsKey(name) || added.contains(name)),
                next.release(),
                session.site().time().now()));
  }

  private void record(String description, UnaryOperator<ClusterState> change) {
    ClusterState next = Checks.argument(() -> change.apply(expected));
    if (!next.equals(expected)) {
      outline.add(description, () -> session.save(change));
      expected = next;
    }
  }

  private void joinWorkers(Level at) {
    join(
        Operation.Kind.JOIN,
        at,
        wanted.workers().stream()
            .filter(
                name ->
                    !expected.members().containsKey(name)
                        || (!isSkipped(name) && (isJoining(name) || isLost(expected, name))))
            .toList());
  }

  private void append(Level at) {
    List<String> machines =
        target.spec().controlPlane().stream()
            .filter(name -> !expected.members().containsKey(name) || isJoining(name))
            .toList();
    if (!machines.isEmpty()) {
      outline.warnings.add(
          "adding to the control plane runs cluster.yml on every machine"
              + (target.spec().controlPlaneAddress().isPresent()
                  ? ""
                  : ", and restarts each worker's API proxy"));
    }
    join(Operation.Kind.APPEND, at, machines);
  }

  private void join(Operation.Kind kind, Level at, List<String> machines) {
    if (!machines.isEmpty()) {
      UnaryOperator<ClusterState> assign = recording(at, machines);
      outline.add(kind.order(machines), () -> membership.join(kind, machines, assign));
      expected = installed(assign.apply(expected), machines);
    }
  }

  private void mark() {
    Markings markings = new Markings(expected, nodes, taint -> true);
    List<String> evicting = markings.evicting();
    if (!evicting.isEmpty()) {
      outline.warnings.addAll(drains.foresee(outline, evicting, false));
      outline.add(
          "Cordon and drain " + Text.nodes(evicting) + " for a NoExecute taint",
          () -> drains.drain(evicting, false));
    }
    List<String> changing =
        markings.differing().isEmpty() ? markings.dropping() : markings.differing();
    if (!changing.isEmpty()) {
      List<String> concerned =
          Stream.concat(changing.stream(), markings.dropping().stream()).distinct().toList();
      outline.add(
          "Set the labels and taints of " + Text.nodes(changing),
          () -> setMarkings(concerned, Set.copyOf(evicting)));
    }
    if (!evicting.isEmpty()) {
      outline.add("Uncordon " + Text.nodes(evicting), () -> drains.putBack(evicting));
    }
  }

  private void setMarkings(List<String> names, Set<String> drained) {
    Markings markings = new Markings(session.state(), session.nodes(names), taint -> true);
    if (!drained.containsAll(markings.evicting())) {
      throw new NodepoolException(
          Code.UNAVAILABLE,
          "Somebody changed the nodes' taints meanwhile, so the change is planned again");
    }
    markings.apply(session);
  }

  private void upgradeControlPlane() {
    UnaryOperator<ClusterState> change = recording(last, List.of());
    ClusterState next = change.apply(expected);
    List<String> core = Commands.bystanders(next, next.roles().workers());
    if (outdated(next, core).isEmpty()) {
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
    expected = installed(next, core);
  }

  private void upgradePool(WorkerPool pool) {
    List<String> behind = outdated(expected, pool.machines());
    List<String> skipped =
        pool.machines().stream()
            .filter(name -> isSkipped(name) && Versions.isOutdated(expected, name, nodes.get(name)))
            .toList();
    if (!skipped.isEmpty()) {
      outline.warnings.add(Text.some(skipped) + " will stay outdated, being skipped");
    }
    boolean leftMarked =
        pool.machines().stream()
            .filter(name -> !isSkipped(name))
            .map(nodes::get)
            .anyMatch(node -> node != null && Marks.isChosenForUpgrade(node));
    if (behind.isEmpty() && !leftMarked) {
      return;
    }
    foreseeUpgrade(behind);
    Change<KubespraySpec> change =
        Change.<KubespraySpec>upgrade(pool.name(), UpgradeOptions.builder().build())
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
    drains.foresee(outline, machines.stream().filter(nodes::containsKey).toList(), false);
    machines.stream()
        .filter(name -> wanted.isNode(name) && !nodes.containsKey(name))
        .forEach(outline.drained::add);
    if (options.drain().disableEviction()) {
      outline.warnings.add(
          "pods are deleted rather than evicted, so disruption budgets do not hold");
    }
  }

  private List<String> outdated(ClusterState state, Collection<String> names) {
    return names.stream()
        .filter(name -> !isSkipped(name) && Versions.isOutdated(state, name, nodes.get(name)))
        .toList();
  }

  /**
   * The record, and the view of their Nodes, once a playbook has brought these machines up to date.
   */
  private ClusterState installed(ClusterState state, List<String> machines) {
    machines.forEach(
        name ->
            nodes.computeIfPresent(
                name,
                (unused, node) ->
                    node.toBuilder().kubeletVersion(state.roles().versionOf(name)).build()));
    return Transitions.withMembers(
        state, machines, (name, member) -> member.installed(state.roles().versionOf(name)));
  }

  private boolean isSkipped(String name) {
    return session.dead().skippedWorkers().contains(name);
  }

  private boolean isJoining(String name) {
    return expected.member(name).stage() == Member.Stage.JOINING;
  }

  private boolean isLost(ClusterState state, String name) {
    return state.members().containsKey(name)
        && state.member(name).isInstalled()
        && !nodes.containsKey(name);
  }
}
