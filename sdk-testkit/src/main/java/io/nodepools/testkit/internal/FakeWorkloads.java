package io.nodepools.testkit.internal;

import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.WorkloadPod;
import io.nodepools.testkit.Workloads;
import java.time.Duration;
import java.util.List;

/** {@link Workloads} on the fake. Settling lets just enough virtual time pass. */
public final class FakeWorkloads implements Workloads {
  private final World world;

  public FakeWorkloads(World world) {
    this.world = world;
  }

  @Override
  public void deploy(Workload workload) {
    world.change(() -> world.pods().deploy(workload));
    settle(workload);
  }

  @Override
  public void scale(Workload workload, int replicas) {
    PodTemplates.checkScalable(workload, replicas);
    world.change(() -> world.pods().scale(deployed(workload), replicas));
    settle(workload);
  }

  @Override
  public void protect(DisruptionBudget budget) {
    world.change(() -> deployed(budget.workload()).budgets().add(budget));
  }

  @Override
  public void remove(Workload workload) {
    world.change(() -> world.pods().workload(workload).ifPresent(world.pods()::remove));
  }

  @Override
  public void settle(Workload workload) {
    Duration job = workload.kind() == Workload.Kind.JOB ? Pods.JOB_LENGTH : Duration.ZERO;
    boolean stopping = pods(workload).stream().anyMatch(WorkloadPod::terminating);
    world
        .time()
        .advance(
            workload.startDelay().plus(job).plus(stopping ? workload.stopDelay() : Duration.ZERO));
  }

  @Override
  public List<WorkloadPod> pods(Workload workload) {
    return world.read(
        () ->
            world.pods().workload(workload).stream()
                .flatMap(found -> found.pods().stream())
                .map(SimPod::state)
                .map(SeenPod::of)
                .toList());
  }

  private SimWorkload deployed(Workload workload) {
    return world
        .pods()
        .workload(workload)
        .orElseThrow(
            () -> new IllegalArgumentException("workload " + workload.id() + " is not deployed"));
  }
}
