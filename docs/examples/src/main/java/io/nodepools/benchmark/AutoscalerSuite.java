package io.nodepools.benchmark;

import io.nodepools.Change;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.Instance;
import io.nodepools.internal.Checks;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.virtual.VirtualNodepools;
import io.nodepools.virtual.VirtualSpec;
import java.io.IOException;
import java.util.List;

/** How a refresh grows with the nodes, and what looking them up costs, on a real API server. */
final class AutoscalerSuite {
  private static final int ROUNDS = 9;
  private static final int FEW = 500;
  private static final int MANY = 5000;

  private AutoscalerSuite() {}

  /** Each size has a server of its own, since a server filters all its Nodes for every list. */
  static void refresh() throws IOException {
    try (LocalControlPlane small = LocalControlPlane.builder().withoutControllers().start();
        LocalControlPlane large = LocalControlPlane.builder().withoutControllers().start()) {
      Meter meter = new Meter(large.kubeconfig());
      CloudProvider few = providerOf(new Meter(small.kubeconfig()), FEW);
      CloudProvider many = providerOf(meter, MANY);
      measure(new Timings(), few, many);
      Timings timings = new Timings();
      measure(timings, few, many);

      List<String> ids = many.nodeGroups().get(0).instances().stream().map(Instance::id).toList();
      meter.takeRequests();
      timings.time(
          "look up " + ids.size(),
          () ->
              ids.forEach(
                  id ->
                      Checks.that(
                          many.nodeGroupForNode(id).isPresent(), "node", id, "has no group")));
      long lookUpRequests = meter.takeRequests();
      many.refresh();
      timings.print();
      System.out.println("  requests in one refresh of " + MANY + ": " + meter.takeRequests());
      Timings.atMost("requests to look up " + ids.size() + " nodes", (double) lookUpRequests, 0);
      Timings.atMost(
          "refresh of 5,000 nodes / 500",
          timings.median("refresh " + MANY) / timings.median("refresh " + FEW),
          15);
    }
  }

  private static void measure(Timings timings, CloudProvider few, CloudProvider many) {
    Timings.interleave(
        ROUNDS,
        List.of(
            () -> timings.time("refresh " + FEW, few::refresh),
            () -> timings.time("refresh " + MANY, many::refresh)));
  }

  private static CloudProvider providerOf(Meter meter, int nodes) {
    Nodepools<VirtualSpec> pools =
        VirtualNodepools.builder(meter.cluster()).embeddedKubelet().build();
    try (pools) {
      pools.apply(
          Change.create(
              NodepoolOptions.builder("bench", VirtualSpec.defaults())
                  .size(Size.of(nodes))
                  .build()),
          RunOptions.builder().detach(true).build());
    }
    // Without the kubelet, whose heartbeats would be counted as requests.
    return CloudProvider.of(
        VirtualNodepools.builder(meter.cluster()).build(), List.of("0:" + nodes + ":bench"));
  }
}
