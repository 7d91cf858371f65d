package io.nodepools.benchmark;

import io.nodepools.Change;
import io.nodepools.Nodepools;
import io.nodepools.ProgressEvent;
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
import java.util.stream.IntStream;

/**
 * Where the time of deleting 1,000 virtual nodes goes. Each contestant adds one thing to the last.
 */
final class DeleteSuite {
  private static final int ROUNDS = 15;
  private static final int NODES = 1000;
  private static final List<String> NAMES =
      IntStream.range(0, NODES).mapToObj(index -> PoolSuites.POOL + "-" + index).toList();

  private DeleteSuite() {}

  static void run() throws IOException {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect();
        Nodepools<VirtualSpec> plain = VirtualNodepools.builder(cluster).build()) {
      Floor floor = new Floor(plane.kubeconfig());
      List<Consumer<Timings>> turns =
          List.of(
              timings -> {
                created(cluster).close();
                timings.time("floor", () -> floor.deleteNodes(NAMES));
                plain.delete(PoolSuites.POOL);
              },
              timings -> {
                created(cluster).close();
                timeInParts(timings, "no kubelet", plain);
              },
              timings -> {
                try (Nodepools<VirtualSpec> pools = created(cluster)) {
                  timeInParts(timings, "kubelet", pools);
                }
              });
      Timings timings = new Timings();
      for (Timings into : List.of(new Timings(), timings)) {
        Timings.interleave(
            into == timings ? ROUNDS : 4,
            turns.stream().<Runnable>map(turn -> () -> turn.accept(into)).toList());
      }
      timings.print();
    }
  }

  /** Returns the pools with their kubelet still running. */
  private static Nodepools<VirtualSpec> created(KubeCluster cluster) {
    Nodepools<VirtualSpec> pools = VirtualNodepools.builder(cluster).embeddedKubelet().build();
    PoolSuites.create(pools, NODES);
    return pools;
  }

  /** The first step deletes the nodes, and the second begins with the Helm record. */
  private static void timeInParts(Timings timings, String name, Nodepools<VirtualSpec> pools) {
    List<Duration> steps = new ArrayList<>();
    RunOptions options =
        RunOptions.builder()
            .listener(
                event -> {
                  if (event.kind() == ProgressEvent.Kind.STEP) {
                    steps.add(event.elapsed());
                  }
                })
            .build();
    Duration whole =
        timings.time(
            name + ", in all",
            () -> pools.apply(Change.delete(PoolSuites.POOL).withoutDrain(), options));
    timings.add(name + ", lock and read", steps.get(0));
    timings.add(name + ", node requests", steps.get(1).minus(steps.get(0)));
    timings.add(name + ", record and unlock", whole.minus(steps.get(1)));
  }
}
