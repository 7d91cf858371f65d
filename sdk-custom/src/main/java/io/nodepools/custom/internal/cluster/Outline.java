package io.nodepools.custom.internal.cluster;

import io.nodepools.Blocker;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.internal.engine.Calls;
import io.nodepools.spi.Call;
import io.nodepools.spi.Step;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The steps that a change to a cluster has still to take, and whom they disturb. */
final class Outline {
  final List<Step> steps = new ArrayList<>();
  final Set<String> removed = new LinkedHashSet<>();
  final Set<String> drained = new LinkedHashSet<>();
  final Map<String, Plan.PodMove> moves = new LinkedHashMap<>();
  final Set<String> warnings = new LinkedHashSet<>();
  final Set<Blocker> blockers = new LinkedHashSet<>();
  private boolean waitsOnBudgets;

  void add(String description, Runnable work) {
    steps.add(Step.attended(description, call -> work.run()));
  }

  /** Takes over what a drain's own plan foresees. */
  void drains(Plan drain, DrainOptions options) {
    drained.addAll(drain.drainedNodes());
    drain.movedPods().forEach(move -> moves.put(move.pod(), move));
    blockers.addAll(drain.blockers());
    waitsOnBudgets = options.waitOnBlockingBudgets().orElse(false);
  }

  /** Runs the steps, unless something that is already known would stop them. */
  void carryOut(Call call, String title) {
    if (blockers.stream()
        .anyMatch(blocker -> !waitsOnBudgets || blocker.kind() != Blocker.Kind.BUDGET)) {
      throw new NodepoolException(Code.BLOCKED, "Cannot " + title, List.copyOf(blockers));
    }
    warnings.forEach(call::warn);
    Calls.perform(call, steps);
  }
}
