package io.nodepools.benchmark;

import static java.util.Objects.requireNonNull;

import com.google.gson.JsonObject;
import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.PoolNode;
import io.nodepools.Size;
import io.nodepools.UncordonScope;
import io.nodepools.internal.ChildProcess;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import io.nodepools.spi.kube.KubeApi;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Resource;
import io.nodepools.support.Jvms;
import io.nodepools.support.ReadyTracker;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Workloads;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Draining, against kubectl. The embedded kubelet stops and starts the pods for every contestant.
 */
final class DrainSuites {
  private static final int ROUNDS = 3;
  private static final String OURS = "Nodepools";
  private static final String COLD = "Nodepools, as a process";
  private static final String COLD_C1 = "the same, without the optimising compiler";
  private static final String FAN_OUT = "kubectl, in parallel";
  private static final String SERIAL = "kubectl drain -l";

  private DrainSuites() {}

  /** 100 nodes of 10 pods. {@code kubectl drain -l} takes minutes, so it runs once at most. */
  static void unguarded(boolean withSerialKubectl) throws IOException {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect();
        Nodepools<VirtualSpec> pools =
            VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      PoolSuites.create(pools, 100);
      List<String> nodes = pools.nodes("bench").stream().map(PoolNode::name).toList();
      Meter meter = new Meter(plane.kubeconfig());
      Floor floor = new Floor(plane.kubeconfig());
      List<Long> requests = new ArrayList<>();
      Map<String, Runnable> drains = new LinkedHashMap<>();
      drains.put(
          OURS,
          () -> {
            meter
                .cluster()
                .drain(VirtualSpec.POOL_LABEL, DrainOptions.builder().parallel(16).build());
            requests.add(meter.takeRequests());
          });
      drains.put(COLD, () -> drainAsProcess(plane));
      drains.put(COLD_C1, () -> drainAsProcess(plane, "-XX:TieredStopAtLevel=1"));
      drains.put("floor", () -> floor.drain(nodes));
      drains.put(FAN_OUT, () -> Floor.inParallel(16, nodes, node -> plane.kubectl("drain", node)));
      drains.put(SERIAL, () -> plane.kubectl("drain", "-l", VirtualSpec.POOL_LABEL));
      BiFunction<Timings, String, Runnable> turn =
          (timings, name) ->
              () -> {
                fill(cluster, nodes, 10);
                timings.time(name, requireNonNull(drains.get(name)));
                requireEmpty(cluster, name, nodes);
                pools.apply(Change.uncordon("bench", UncordonScope.ALL));
              };
      turn.apply(new Timings(), OURS).run();
      turn.apply(new Timings(), "floor").run();

      Timings timings = new Timings();
      Timings.interleave(
          5,
          Stream.of(OURS, COLD, COLD_C1, "floor", FAN_OUT)
              .map(name -> turn.apply(timings, name))
              .toList());
      if (withSerialKubectl) {
        turn.apply(timings, SERIAL).run();
      }

      timings.print();
      if (withSerialKubectl) {
        Timings.atLeast(SERIAL + " / Nodepools", timings.median(SERIAL) / timings.median(OURS), 10);
      }
      Timings.atLeast(
          "16 kubectl at a time / Nodepools", timings.median(FAN_OUT) / timings.median(OURS), 1.5);
      Timings.atLeast(
          "16 kubectl at a time / Nodepools as a process",
          timings.median(FAN_OUT) / timings.median(COLD),
          2.5);
      Timings.atMost("Nodepools / floor", timings.median(OURS) / timings.median("floor"), 1.2);
      Timings.atMost("requests for each node and pod", Collections.max(requests) / 1100.0, 1.2);
    }
  }

  private static void drainAsProcess(LocalControlPlane plane, String... options) {
    runToSuccess(Jvms.running(WholeDrain.class, List.of(options), plane.kubeconfig().toString()));
  }

  /** The same drain as a program, from the start of its JVM to its exit. */
  static final class WholeDrain {
    private WholeDrain() {}

    public static void main(String[] arguments) {
      try (KubeCluster cluster = KubeCluster.fromKubeconfig(Path.of(arguments[0]))) {
        cluster.drain(VirtualSpec.POOL_LABEL, DrainOptions.builder().parallel(16).build());
      }
    }
  }

  /** 200 pods on 20 nodes under {@code maxUnavailable: 10%}, moved back and forth between pools. */
  static void underABudget() {
    try (LocalControlPlane plane = LocalControlPlane.start();
        KubeCluster cluster = plane.connect();
        Nodepools<VirtualSpec> pools =
            VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      Workloads workloads = Workloads.on(cluster);
      Workload app =
          Workload.builder("app")
              .replicas(200)
              .startDelay(Duration.ofSeconds(1))
              .addToleratedTaint(VirtualSpec.PROTECTIVE_TAINT.key())
              .build();
      Deque<String> sides = new ArrayDeque<>(List.of("left", "right"));
      pools.create(
          NodepoolOptions.builder("left", VirtualSpec.defaults()).size(Size.of(20)).build());
      workloads.deploy(app);
      workloads.protect(DisruptionBudget.maxUnavailable(app, Amount.percent(10)));
      pools.create(
          NodepoolOptions.builder("right", VirtualSpec.defaults()).size(Size.of(20)).build());

      Map<String, Integer> failures = new TreeMap<>(Map.of(OURS, 0, FAN_OUT, 0));
      List<Integer> fewestReady = new ArrayList<>();
      AtomicInteger restarts = new AtomicInteger();
      Consumer<List<String>> ours =
          nodes -> cluster.drain(nodes, DrainOptions.builder().parallel(20).build());
      Map<String, Consumer<List<String>>> drains =
          Map.of(
              OURS,
              ours,
              FAN_OUT,
              nodes ->
                  Floor.inParallel(20, nodes, node -> drainPersistently(plane, node, restarts)));
      BiFunction<Timings, String, Runnable> turn =
          (timings, name) ->
              () -> {
                String side = sides.remove();
                sides.add(side);
                List<String> nodes = pools.nodes(side).stream().map(PoolNode::name).toList();
                try (ReadyTracker tracker = new ReadyTracker(cluster, app)) {
                  timings.time(name, () -> requireNonNull(drains.get(name)).accept(nodes));
                  if (name.equals(OURS)) {
                    fewestReady.add(tracker.fewest());
                  }
                } catch (IllegalStateException | NodepoolException e) {
                  System.out.println(
                      "  "
                          + name
                          + " failed: "
                          + Text.quote(Text.messageOf(e).replaceAll("(?s).*(error when)", "$1")));
                  failures.merge(name, 1, Integer::sum);
                  ours.accept(nodes);
                }
                requireEmpty(cluster, name, nodes);
                workloads.settle(app);
                pools.apply(Change.uncordon(side, UncordonScope.ALL));
              };
      turn.apply(new Timings(), OURS).run();

      Timings timings = new Timings();
      Timings.interleave(ROUNDS, List.of(turn.apply(timings, OURS), turn.apply(timings, FAN_OUT)));

      timings.print();
      System.out.println("  failed runs, which are not timed: " + failures);
      System.out.println("  kubectl commands that failed and were started again: " + restarts);
      Timings.atLeast(
          "20 kubectl at a time / Nodepools", timings.median(FAN_OUT) / timings.median(OURS), 1.4);
      Timings.atMost("failed runs of Nodepools", failures.getOrDefault(OURS, 0), 0);
      Timings.atLeast("the fewest ready pods under Nodepools", Collections.min(fewestReady), 180);
    }
  }

  /** One node of 10 pods, alone and then among 10,000 pods. */
  static void locality() {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect();
        Nodepools<VirtualSpec> pools =
            VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      PoolSuites.create(pools, 112);
      List<String> nodes = pools.nodes("bench").stream().map(PoolNode::name).toList();
      fill(cluster, nodes.subList(0, 1), 10);
      double[] alone = measureOneDrain(plane, nodes.get(0));
      fill(cluster, nodes.subList(1, 112), 90);
      pools.uncordon("bench");
      fill(cluster, nodes.subList(0, 1), 10);
      double[] crowded = measureOneDrain(plane, nodes.get(0));

      System.out.printf(
          Locale.ROOT,
          "  alone: %.0f kB read, %.1f MB allocated%n",
          alone[0] / 1e3,
          alone[1] / 1e6);
      System.out.printf(
          Locale.ROOT,
          "  among 10,000 pods: %.0f kB read, %.1f MB allocated%n",
          crowded[0] / 1e3,
          crowded[1] / 1e6);
      Timings.atMost("bytes read, crowded / alone", crowded[0] / alone[0], 1.2);
      Timings.atMost("bytes allocated, crowded / alone", crowded[1] / alone[1], 1.2);
    }
  }

  /**
   * With a collector that frees nothing, the growth of the heap is all that the drain allocates.
   */
  private static double[] measureOneDrain(LocalControlPlane plane, String node) {
    List<String> options =
        List.of(
            "-XX:+UnlockExperimentalVMOptions",
            "-XX:+UseEpsilonGC",
            "-XX:-UseTLAB",
            "-Xmx2g",
            "-Xlog:disable");
    return runToSuccess(Jvms.running(OneDrain.class, options, plane.kubeconfig().toString(), node))
        .lines()
        .mapToDouble(Double::parseDouble)
        .toArray();
  }

  /** Returns what the program printed. */
  private static String runToSuccess(ProcessBuilder program) {
    try {
      ChildProcess.Output output = ChildProcess.run(program, Duration.ofMinutes(5));
      if (output.exitCode() != 0) {
        throw new IllegalStateException("The drain ended with " + output);
      }
      return output.out();
    } catch (IOException | TimeoutException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Drains one node, and prints the bytes that it read and the bytes that it allocated. */
  static final class OneDrain {
    private OneDrain() {}

    public static void main(String[] arguments) throws IOException {
      Meter meter = new Meter(Path.of(arguments[0]));
      meter.cluster().kubernetesVersion();
      long before = usedHeap();
      meter.cluster().drain(List.of(arguments[1]), DrainOptions.defaults());
      System.out.println(meter.bytes() + "\n" + (usedHeap() - before));
    }

    private static long usedHeap() {
      return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    }
  }

  /** Binds pods to the nodes, as a ReplicaSet's, and waits until they are Ready. */
  private static void fill(KubeCluster cluster, List<String> nodes, int podsEach) {
    KubeApi api = cluster.api();
    Call call = Calls.on(cluster).background();
    JsonObject owner =
        Json.object(
            "apiVersion",
            "apps/v1",
            "kind",
            "ReplicaSet",
            "name",
            "app",
            "uid",
            "app",
            "controller",
            true);
    call.forEach(
        nodes.stream().flatMap(node -> Collections.nCopies(podsEach, node).stream()).toList(),
        node ->
            api.create(
                call,
                Resource.PODS.in("default"),
                Json.object(
                    "metadata",
                        Json.object(
                            "name", "app-" + UUID.randomUUID(), "ownerReferences", List.of(owner)),
                    "spec",
                        Json.object(
                            "nodeName",
                            node,
                            "containers",
                            List.of(
                                Json.object(
                                    "name", "main", "image", "simulated.invalid/pause"))))));
    Query pending = Query.of(Resource.PODS).fields("status.phase=Pending").onlyMetadata();
    call.await(
        "the pods run",
        () ->
            api.list(call, pending, pod -> Optional.of(KubeObjects.name(pod))).stream().findAny());
  }

  private static void requireEmpty(KubeCluster cluster, String contestant, List<String> nodes) {
    int left =
        ClusterPort.of(cluster).pods(Calls.on(cluster).background(), Set.copyOf(nodes)).size();
    if (left > 0) {
      throw new IllegalStateException(contestant + " left " + left + " pods");
    }
  }

  /**
   * kubectl gives up when it loses a race for the budget, and a script would then start it again.
   */
  private static void drainPersistently(
      LocalControlPlane plane, String node, AtomicInteger restarts) {
    while (true) {
      try {
        plane.kubectl("drain", node);
        return;
      } catch (IllegalStateException e) {
        if (!Text.messageOf(e).contains("the object has been modified")) {
          throw e;
        }
        restarts.incrementAndGet();
      }
    }
  }
}
