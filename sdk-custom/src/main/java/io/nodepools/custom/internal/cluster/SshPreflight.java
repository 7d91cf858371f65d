package io.nodepools.custom.internal.cluster;

import static java.util.Objects.requireNonNull;

import io.nodepools.Blocker;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Machine;
import io.nodepools.custom.internal.run.Outcome;
import io.nodepools.custom.internal.run.Playbook;
import io.nodepools.custom.internal.run.PlaybookRun;
import io.nodepools.custom.internal.run.Redactor;
import io.nodepools.custom.internal.run.RunInventory;
import io.nodepools.custom.internal.state.ClusterState;
import io.nodepools.internal.Text;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Logs in to machines before a run needs them, and remembers what it found for the call. */
final class SshPreflight {
  private final Session session;
  private final Map<String, Finding> findings = new HashMap<>();

  /** Why a machine could not be logged in to, or else whether it holds a node or an etcd member. */
  private record Finding(Optional<String> problem, boolean occupied) {}

  SshPreflight(Session session) {
    this.session = session;
  }

  /** Returns what is wrong with each of these machines, which need belong to no cluster. */
  Map<String, String> problems(List<Machine> machines) {
    probe(RunInventory.of(machines), Redactor.of(machines));
    return problemsOf(machines.stream().map(Machine::name).toList());
  }

  /** Returns what is wrong with each of these machines of the spec. */
  Map<String, String> problems(ClusterSpec spec, Collection<String> names) {
    List<String> unknown =
        names.stream().distinct().filter(name -> !findings.containsKey(name)).toList();
    probe(
        RunInventory.of(spec, session.anyRelease(), unknown, unknown, List.of()),
        Redactor.of(spec, List.of()));
    return problemsOf(names);
  }

  /** Whether a machine that was probed holds a node or an etcd member. */
  boolean isOccupied(String name) {
    return requireNonNull(findings.get(name)).occupied();
  }

  /** Fails unless every machine answers that a run for others takes facts from. */
  void requireBystanders(String title) {
    ClusterState state = session.state();
    refuse(
        title, problems(state.spec(), Commands.bystanders(state, session.dead().skippedWorkers())));
  }

  /** Fails, naming each machine and the way round it, unless there is no problem. */
  void refuse(String title, Map<String, String> problems) {
    if (!problems.isEmpty()) {
      List<Blocker> blockers =
          problems.entrySet().stream()
              .map(
                  problem ->
                      Outcome.blocker(
                          problem.getKey(), problem.getValue() + advice(problem.getKey())))
              .toList();
      throw new NodepoolException(Code.BLOCKED, "Cannot " + title, blockers);
    }
  }

  /** Has these machines logged in to again, since what was found may no longer hold. */
  void forget(Collection<String> names) {
    names.forEach(findings::remove);
  }

  private String advice(String name) {
    boolean worker =
        session
            .recorded()
            .filter(
                state ->
                    state.stage() == ClusterState.Stage.PROVISIONED
                        && state.roles().workers().contains(name))
            .isPresent();
    return worker
        ? " (if it is dead, name it in DeadMachines: in forcedRemovals to remove it uncleaned, or"
            + " in skippedWorkers to leave it out of runs for others)"
        : "";
  }

  private Map<String, String> problemsOf(Collection<String> names) {
    Map<String, String> problems = new LinkedHashMap<>();
    names.forEach(
        name ->
            requireNonNull(findings.get(name))
                .problem()
                .ifPresent(problem -> problems.put(name, problem)));
    return problems;
  }

  private void probe(RunInventory inventory, Redactor redactor) {
    if (inventory.targets().isEmpty()) {
      return;
    }
    PlaybookRun run =
        Commands.readOnly(
            "log in to " + Text.some(inventory.targets()),
            session.anyRelease(),
            inventory,
            Playbook.PROBE);
    Outcome outcome = Operations.look(session, run, redactor);
    for (String name : inventory.targets()) {
      Optional<String> problem =
          Optional.ofNullable(outcome.unreachable().get(name))
              .map(why -> "it is unreachable: " + why)
              .or(() -> Optional.ofNullable(outcome.failed().get(name)));
      if (problem.isEmpty() && !outcome.succeeded().contains(name)) {
        // Silence must not pass for a dead machine, which force would give up.
        throw outcome.failure(run.title());
      }
      findings.put(name, new Finding(problem, outcome.changed().contains(name)));
    }
  }
}
