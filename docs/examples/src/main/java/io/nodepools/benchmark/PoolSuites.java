package io.nodepools.benchmark;

import io.nodepools.Change;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.internal.ChildProcess;
import io.nodepools.internal.Json;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Resource;
import io.nodepools.support.Jvms;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.testkit.internal.LocalTools;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeoutException;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** Creating and deleting pools, on an API server and etcd alone, without waiting for Ready. */
final class PoolSuites {
  static final int NODES = 1000;
  static final String POOL = "bench";
  static final List<String> NAMES =
      IntStream.range(0, NODES).mapToObj(index -> POOL + "-" + index).toList();

  private static final int ROUNDS = 5;

  private static final int MANY_NODES = 5000;
  private static final String NAMESPACE = "virtualnodes-kperf-io";

  private PoolSuites() {}

  static void againstHelm() throws IOException {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect()) {
      Floor floor = new Floor(plane.kubeconfig());
      String node = sampleNode(plane, cluster);
      Path chart = writeChart(plane.kubeconfig().resolveSibling("chart"), node);
      List<String> bodies = bodiesLike(node);
      Consumer<Timings> bare =
          timings ->
              turn(
                  timings,
                  cluster,
                  "floor",
                  NODES,
                  () -> floor.createNodes(bodies),
                  () -> floor.deleteNodes(NAMES));
      Consumer<Timings> ours = timings -> ourTurn(timings, cluster, "Nodepools", NODES);
      Timings warmUp = new Timings();
      Timings.interleave(3, List.of(() -> ours.accept(warmUp), () -> bare.accept(warmUp)));

      Timings timings = new Timings();
      BiFunction<String, Path, Runnable> helm =
          (name, program) ->
              () ->
                  turn(
                      timings,
                      cluster,
                      name,
                      NODES,
                      () ->
                          plane.run(
                              program,
                              "install",
                              POOL,
                              chart.toString(),
                              "--namespace",
                              NAMESPACE,
                              "--set",
                              "replicas=" + NODES),
                      () -> plane.run(program, "uninstall", POOL, "--namespace", NAMESPACE));
      Timings.interleave(
          ROUNDS,
          List.of(
              () -> ours.accept(timings),
              () -> bare.accept(timings),
              helm.apply("Helm 3", LocalTools.helm3()),
              helm.apply("Helm 4", LocalTools.helm4())));

      timings.print();
      for (String verb : List.of(" create", " delete")) {
        double fasterHelm =
            Math.min(timings.median("Helm 3" + verb), timings.median("Helm 4" + verb));
        Timings.atLeast(
            "the faster Helm / Nodepools," + verb,
            fasterHelm / timings.median("Nodepools" + verb),
            3);
        Timings.atMost(
            "Nodepools / floor," + verb,
            timings.median("Nodepools" + verb) / timings.median("floor" + verb),
            1.2);
      }
    }
  }

  static void growth() {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start();
        KubeCluster cluster = plane.connect()) {
      ourTurn(new Timings(), cluster, "warm-up", MANY_NODES);
      Timings timings = new Timings();
      Timings.interleave(
          ROUNDS,
          List.of(
              () -> ourTurn(timings, cluster, "1,000", NODES),
              () -> ourTurn(timings, cluster, "5,000", MANY_NODES)));
      timings.print();
      for (String verb : List.of(" create", " delete")) {
        Timings.atMost(
            "5,000 nodes / 1,000," + verb,
            timings.median("5,000" + verb) / timings.median("1,000" + verb),
            6);
      }
    }
  }

  static void smallHeap() throws IOException, TimeoutException {
    try (LocalControlPlane plane = LocalControlPlane.builder().withoutControllers().start()) {
      ProcessBuilder jvm =
          Jvms.running(
              SmallHeap.class,
              List.of("-Xmx128m", "-XX:+ExitOnOutOfMemoryError"),
              plane.kubeconfig().toString());
      ChildProcess.Output output = ChildProcess.run(jvm, Duration.ofMinutes(10));
      System.out.print(output.out() + output.err());
      Timings.atMost("the exit code of the JVM with a 128 MB heap", output.exitCode(), 0);
    }
  }

  /** Creates 5,000 nodes, keeps them for longer than a Lease lasts, and deletes them. */
  static final class SmallHeap {
    private SmallHeap() {}

    public static void main(String[] arguments) {
      try (KubeCluster cluster = KubeCluster.fromKubeconfig(Path.of(arguments[0]));
          Nodepools<VirtualSpec> pools =
              VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
        create(pools, MANY_NODES);
        Call call = Calls.on(cluster).background();
        call.pause(Duration.ofSeconds(60));
        Instant asked = Instant.now();
        List<Instant> renewals =
            cluster
                .api()
                .list(
                    call,
                    Query.of(Resource.LEASES.in("kube-node-lease")),
                    lease -> Json.time(lease, "spec", "renewTime"));
        Timings.atLeast("nodes with a Lease after a minute", renewals.size(), MANY_NODES);
        Timings.atMost(
            "the age of the oldest, in seconds",
            Duration.between(Collections.min(renewals), asked).toMillis() / 1e3,
            40);
        System.gc();
        Timings.atMost(
            "live heap, in MB",
            (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) / 1e6,
            128);
        delete(pools);
      }
    }
  }

  /** The kubelet runs in our turn alone, so that its watches burden nobody else's. */
  private static void ourTurn(Timings timings, KubeCluster cluster, String name, int nodes) {
    try (Nodepools<VirtualSpec> pools =
        VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      turn(timings, cluster, name, nodes, () -> create(pools, nodes), () -> delete(pools));
    }
  }

  private static void turn(
      Timings timings,
      KubeCluster cluster,
      String name,
      int nodes,
      Runnable create,
      Runnable delete) {
    timings.time(name + " create", create);
    expectNodes(cluster, name, nodes);
    timings.time(name + " delete", delete);
    expectNodes(cluster, name, 0);
  }

  private static void expectNodes(KubeCluster cluster, String contestant, int expected) {
    Query names = Query.of(Resource.NODES).onlyMetadata();
    int found =
        cluster
            .api()
            .list(
                Calls.on(cluster).background(), names, node -> Optional.of(KubeObjects.name(node)))
            .size();
    if (found != expected) {
      throw new IllegalStateException(
          contestant + " left " + found + " nodes rather than " + expected);
    }
  }

  static void create(Nodepools<VirtualSpec> pools, int nodes) {
    pools.apply(creating(nodes), RunOptions.builder().detach(true).build());
  }

  static Change<VirtualSpec> creating(int nodes) {
    return Change.create(
        NodepoolOptions.builder(POOL, VirtualSpec.defaults()).size(Size.of(nodes)).build());
  }

  static List<String> bodiesLike(String node) {
    return NAMES.stream().map(name -> node.replace(POOL + "-0", name)).toList();
  }

  private static void delete(Nodepools<VirtualSpec> pools) {
    pools.apply(Change.delete(POOL).withoutDrain());
  }

  /** The manifest of one of our nodes, so that every contestant creates the same objects. */
  static String sampleNode(LocalControlPlane plane, KubeCluster cluster) {
    try (Nodepools<VirtualSpec> pools =
        VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      create(pools, 1);
      String manifest =
          plane.run(LocalTools.helm3(), "get", "manifest", POOL, "--namespace", NAMESPACE);
      delete(pools);
      return manifest.replace("---", "").strip();
    }
  }

  private static Path writeChart(Path chart, String node) throws IOException {
    Files.createDirectories(chart.resolve("templates"));
    Files.writeString(chart.resolve("Chart.yaml"), "{apiVersion: v2, name: nodes, version: 0.0.1}");
    String each = node.replace(POOL + "-0", POOL + "-{{ . }}");
    Files.writeString(
        chart.resolve("templates/nodes.yaml"),
        "{{- range until (int .Values.replicas) }}\n---\n" + each + "\n{{- end }}\n");
    return chart;
  }
}
