package io.nodepools.benchmark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.nodepools.aws.kops.InstanceGroup;
import io.nodepools.aws.kops.KopsSpec;
import io.nodepools.aws.kops.KopsStore;
import io.nodepools.internal.Checks;
import io.nodepools.internal.SystemTime;
import io.nodepools.internal.engine.Calls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** Listing a kops cluster's instance groups from an S3 that takes 50 ms over each request. */
final class KopsSuite {
  private static final String CLUSTER = "prod.example.test";
  private static final int GROUPS = 200;
  private static final int ROUNDS = 3;
  private static final Duration LATENCY = Duration.ofMillis(50);

  private KopsSuite() {}

  static void listing() throws IOException {
    KopsSpec spec =
        KopsSpec.builder().machineType("m5.large").image("example/image").addSubnet("a").build();
    Map<String, String> documents = new TreeMap<>();
    for (int index = 0; index < GROUPS; index++) {
      documents.put(
          "nodes-" + index, InstanceGroup.builder("nodes-" + index, spec).build().toYaml());
    }
    // Without this each reply waits 40 ms more, for the client's delayed acknowledgement.
    System.setProperty("sun.net.httpserver.nodelay", "true");
    HttpServer server =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 256);
    ExecutorService threads = Executors.newCachedThreadPool();
    server.setExecutor(threads);
    server.createContext("/", exchange -> serve(exchange, documents));
    server.start();
    Map<String, String> environment =
        Map.of(
            "S3_ENDPOINT",
            "http://127.0.0.1:" + server.getAddress().getPort(),
            "S3_ACCESS_KEY_ID",
            "benchmark",
            "S3_SECRET_ACCESS_KEY",
            "benchmark");
    try (KopsStore store =
        KopsStore.builder(URI.create("s3://state")).environment(environment).build()) {
      Runnable listing =
          () ->
              Checks.that(
                  store.listInstanceGroups(CLUSTER).requireAll().size() == GROUPS,
                  "listing",
                  CLUSTER,
                  "is incomplete");
      Runnable oneAtATime =
          () -> documents.keySet().forEach(name -> store.getInstanceGroup(CLUSTER, name));
      listing.run();
      Timings timings = new Timings();
      Timings.interleave(
          ROUNDS,
          List.of(
              () -> timings.time("listing", listing),
              () -> timings.time("one at a time", oneAtATime)));
      timings.print();
      Timings.atLeast(
          "one at a time / listing, " + GROUPS + " groups",
          timings.median("one at a time") / timings.median("listing"),
          5);
    } finally {
      server.stop(0);
      threads.shutdownNow();
    }
  }

  /** Answers the two requests of a listing: the keys of the folder, and one object. */
  private static void serve(HttpExchange exchange, Map<String, String> documents)
      throws IOException {
    try (exchange) {
      Calls.background(new SystemTime()).pause(LATENCY);
      String path = exchange.getRequestURI().getPath();
      String reply = documents.get(path.substring(path.lastIndexOf('/') + 1));
      if (reply == null) {
        reply =
            documents.keySet().stream()
                .map(
                    name ->
                        "<Contents><Key>"
                            + CLUSTER
                            + "/instancegroup/"
                            + name
                            + "</Key></Contents>")
                .collect(joining("", "<ListBucketResult>", "</ListBucketResult>"));
      }
      byte[] body = reply.getBytes(UTF_8);
      exchange.getResponseHeaders().set("ETag", "\"1\"");
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
    }
  }
}
