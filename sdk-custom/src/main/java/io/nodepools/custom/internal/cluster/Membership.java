package io.nodepools.custom.internal.cluster;

import static java.util.Objects.requireNonNull;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.internal.RoleAssignments;
import io.nodepools.custom.internal.run.Outcome;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.custom.internal.state.MachineOperation;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.custom.internal.state.SpareNote;
import io.nodepools.custom.internal.state.Transitions;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.Text;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;

/** Joins and removes machines, having checked first that those involved are fit for it. */
final class Membership {
  private static final String OCCUPIED =
      "it already holds a node or an etcd member; adopt its cluster, or wipe it";

  private final Session session;

  Membership(Session session) {
    this.session = session;
  }

  /** Installs a new cluster, or one whose installation failed. */
  void provision(ResolvedSpec target) {
    ClusterSpec spec = target.spec();
    RoleAssignments roles = new RoleAssignments(spec);
    Set<String> all = roles.members();
    session
        .preflight()
        .refuse(
            "install cluster " + session.context().name(), session.preflight().problems(spec, all));
    refuseOccupied(all.stream().filter(name -> isForeign(name, roles)).toList());
    if (session.recorded().isEmpty()) {
      session.create(
          Transitions.first(spec, target.release().minor(), session.context().calls().now()));
    }
    Map<String, SpareNote> abandoned = new LinkedHashMap<>();
    session.state().roles().workers().stream()
        .filter(name -> !all.contains(name))
        .forEach(
            name ->
                abandoned.put(
                    name,
                    new SpareNote(
                        SpareNote.Kind.JOIN_FAILED,
                        "it was left out of an unfinished installation")));
    new Operations(session)
        .perform(
            MachineOperation.Kind.PROVISION,
            all,
            state ->
                Transitions.fitted(
                    Transitions.withSpec(
                        Transitions.withSpares(state, abandoned),
                        spec,
                        target.release().minor(),
                        session.context().calls().now())),
            Map.of());
  }

  /** Installs these machines in the roles that {@code assign} gives them. */
  void join(MachineOperation.Kind kind, List<String> machines, UnaryOperator<ClusterState> assign) {
    ClusterState state = session.state();
    String title = kind.title(machines);
    List<String> involved =
        new ArrayList<>(Commands.bystanders(state, session.dead().skippedWorkers()));
    involved.addAll(machines);
    ClusterState next = assign.apply(state);
    Map<String, String> problems = session.preflight().problems(next.spec(), involved);
    Map<String, ClusterNode> nodes = session.nodes(machines);
    List<String> occupied =
        machines.stream()
            .filter(
                name ->
                    !problems.containsKey(name)
                        && (isForeign(name, next.roles())
                            || (nodes.containsKey(name) && !isOurs(name, next.roles()))))
            .toList();

    Map<String, SpareNote> notes = new LinkedHashMap<>();
    for (String name : machines) {
      if (!state.members().containsKey(name)
          && (problems.containsKey(name) || occupied.contains(name))) {
        SpareNote before = state.spares().get(name);
        boolean dirty = before != null && before.kind().isDirty();
        notes.put(
            name,
            new SpareNote(
                dirty ? requireNonNull(before).kind() : SpareNote.Kind.UNUSABLE,
                problems.getOrDefault(name, OCCUPIED)));
      }
    }
    session.save(current -> Transitions.withSpares(current, notes));
    session.preflight().refuse(title, problems);
    refuseOccupied(occupied);
    new Operations(session).perform(kind, machines, assign, Map.of());
  }

  /** Fails unless each of these machines can be removed, and returns those that are given up. */
  List<String> checkRemoval(List<String> machines) {
    ClusterState state = session.state();
    List<String> involved = new ArrayList<>(Commands.bystanders(state, state.roles().workers()));
    involved.addAll(machines);
    Map<String, String> problems = session.preflight().problems(state.spec(), involved);
    List<String> dead =
        machines.stream()
            .filter(
                name ->
                    problems.containsKey(name) && session.dead().forcedRemovals().contains(name))
            .toList();
    dead.forEach(problems::remove);
    session.preflight().refuse("remove " + Text.some(machines), problems);
    return dead;
  }

  /** Removes drained machines. The dead go first and alone, as the flags for them cover a run. */
  void remove(List<String> machines, UnaryOperator<ClusterState> resize) {
    // A name may have come to lead elsewhere during the drain.
    session.preflight().forget(machines);
    Set<String> dead = new LinkedHashSet<>(checkRemoval(machines));
    List<String> alive = machines.stream().filter(name -> !dead.contains(name)).toList();
    cordon(machines);
    UnaryOperator<ClusterState> leave =
        state -> resize.apply(Transitions.withStage(state, machines, Member.Stage.LEAVING));
    if (!dead.isEmpty()) {
      new Operations(session).perform(MachineOperation.Kind.GIVE_UP, dead, leave, Map.of());
    }
    if (!alive.isEmpty()) {
      new Operations(session).perform(MachineOperation.Kind.REMOVE, alive, leave, Map.of());
    }
  }

  /** Also without a drain, so that one that is leaving and not cordoned has been put back. */
  private void cordon(List<String> machines) {

    session
        .call()
        .forEach(
            session.nodes(machines).values(),
            node ->
                NodeMarks.cordoning(node, NodeMarks.Purpose.REMOVAL)
                    .ifPresent(
                        edit -> session.cluster().access().edit(session.call(), node, edit)));
  }

  private boolean isForeign(String name, RoleAssignments wanted) {
    return session.preflight().isOccupied(name) && !isOurs(name, wanted);
  }

  /** Whether what is on the machine is from this cluster's own installation or attempt at one. */
  private boolean isOurs(String name, RoleAssignments wanted) {
    return session
        .recorded()
        .filter(state -> wanted.listsTheSame(name, state.roles()))
        .filter(
            state ->
                state.members().containsKey(name)
                    || Optional.ofNullable(state.spares().get(name))
                        .filter(note -> note.kind() == SpareNote.Kind.JOIN_FAILED)
                        .isPresent())
        .isPresent();
  }

  private static void refuseOccupied(List<String> machines) {
    if (!machines.isEmpty()) {
      throw new NodepoolException(
          Code.CONFLICT,
          "Cannot install over what is on " + Text.some(machines),
          machines.stream().map(name -> Outcome.blocker(name, OCCUPIED)).toList());
    }
  }
}
