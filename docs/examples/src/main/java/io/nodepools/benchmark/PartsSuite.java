package io.nodepools.benchmark;

import static io.nodepools.benchmark.PoolSuites.NODES;
import static io.nodepools.benchmark.PoolSuites.POOL;

import io.nodepools.Change;
import io.nodepools.Nodepools;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.RunOptions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/**
 * Where the time of creating and deleting 1,000 virtual nodes goes beyond the floor's: into what a
 * call does before its node requests, and into the embedded kubelet's watch.
 */
final class PartsSuite {
  private static final int ROUNDS = 15;

  private PartsSuite() {}

  static void run() throws IOException {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect()) {
      Floor floor = new Floor(plane.kubeconfig());
      List<String> bodies = PoolSuites.bodiesLike(PoolSuites.sampleNode(plane, cluster));
      List<Consumer<Timings>> turns =
          List.of(
              timings -> {
                timings.time("create, floor", () -> floor.createNodes(bodies));
                timings.time("delete, floor", () -> floor.deleteNodes(PoolSuites.NAMES));
              },
              timings -> {
                try (Nodepools<VirtualSpec> pools = created(timings, cluster)) {
                  delete(timings, "delete", pools);
                }
              },
              timings -> {
                created(new Timings(), cluster).close();
                try (Nodepools<VirtualSpec> pools = VirtualNodepools.builder(cluster).build()) {
                  delete(timings, "delete with no kubelet", pools);
                }
              });
      measure(4, turns);
      measure(ROUNDS, turns).print();
    }
  }

  private static Timings measure(int rounds, List<Consumer<Timings>> turns) {
    Timings timings = new Timings();
    Timings.interleave(
        rounds, turns.stream().<Runnable>map(turn -> () -> turn.accept(timings)).toList());
    return timings;
  }

  /** Returns the pools with their kubelet still running. */
  private static Nodepools<VirtualSpec> created(Timings timings, KubeCluster cluster) {
    Nodepools<VirtualSpec> pools = VirtualNodepools.builder(cluster).embeddedKubelet().build();
    timeInParts(
        timings,
        "create",
        listener ->
            pools.apply(
                PoolSuites.creating(NODES),
                RunOptions.builder().detach(true).listener(listener).build()));
    return pools;
  }

  private static void delete(Timings timings, String name, Nodepools<VirtualSpec> pools) {
    timeInParts(
        timings,
        name,
        listener ->
            pools.apply(
                Change.delete(POOL).withoutDrain(),
                RunOptions.builder().listener(listener).build()));
  }

  private static void timeInParts(Timings timings, String name, Consumer<ProgressListener> call) {
    List<ProgressEvent> events = new ArrayList<>();
    Duration whole = timings.time(name, () -> call.accept(events::add));
    Duration before =
        events.stream()
            .filter(
                event ->
                    event.kind() == ProgressEvent.Kind.STEP
                        && event.message().contains(POOL + "-0"))
            .findFirst()
            .orElseThrow()
            .elapsed();
    timings.add(name + ", before the node requests", before);
    timings.add(name + ", from then on", whole.minus(before));
  }
}
