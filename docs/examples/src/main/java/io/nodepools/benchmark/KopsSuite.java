package io.nodepools.benchmark;

import static java.util.stream.Collectors.joining;

import com.sun.net.httpserver.HttpExchange;
import io.nodepools.aws.kops.InstanceGroup;
import io.nodepools.aws.kops.KopsSpec;
import io.nodepools.aws.kops.KopsStore;
import io.nodepools.internal.Checks;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/** Listing a kops cluster's instance groups from an S3 that takes 50 ms over each request. */
final class KopsSuite {
  private static final String CLUSTER = "prod.example.test";
  private static final int GROUPS = 200;
  private static final int ROUNDS = 3;

  private KopsSuite() {}

  static void listing() throws IOException {
    KopsSpec spec =
        KopsSpec.builder().machineType("m5.large").image("example/image").addSubnet("a").build();
    Map<String, String> documents = new TreeMap<>();
    for (int index = 0; index < GROUPS; index++) {
      documents.put(
          "nodes-" + index, InstanceGroup.builder("nodes-" + index, spec).build().toYaml());
    }
    SlowServer server = new SlowServer((exchange, body) -> reply(exchange, documents));
    Map<String, String> environment =
        Map.of(
            "S3_ENDPOINT",
            server.address().toString(),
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
      server.close();
    }
  }

  /** Answers the two requests of a listing: the keys of the folder, and one object. */
  private static String reply(HttpExchange exchange, Map<String, String> documents) {
    String path = exchange.getRequestURI().getPath();
    exchange.getResponseHeaders().set("ETag", "\"1\"");
    return Optional.ofNullable(documents.get(path.substring(path.lastIndexOf('/') + 1)))
        .orElseGet(
            () ->
                documents.keySet().stream()
                    .map(
                        name ->
                            "<Contents><Key>"
                                + CLUSTER
                                + "/instancegroup/"
                                + name
                                + "</Key></Contents>")
                    .collect(joining("", "<ListBucketResult>", "</ListBucketResult>")));
  }
}
