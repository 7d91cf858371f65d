package io.nodepools.benchmark;

import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.RolloutOptions;
import io.nodepools.Size;
import io.nodepools.UpgradeOptions;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.FakeSpec;
import io.nodepools.testkit.Workload;
import java.time.Duration;
import java.util.List;

/** How the time of an upgrade on the fake grows with the cluster. */
final class FakeSuite {
  private static final int ROUNDS = 5;

  private FakeSuite() {}

  static void upgrade() {
    for (Amount surge : List.of(Amount.percent(10), Amount.of(1))) {
      measure(new Timings(), surge);
      Timings timings = new Timings();
      measure(timings, surge);
      timings.print();
      Timings.atMost(
          "1,000 nodes / 100, with maxSurge " + surge,
          timings.median("1000 nodes") / timings.median("100 nodes"),
          15);
    }
  }

  private static void measure(Timings timings, Amount surge) {
    Timings.interleave(
        ROUNDS, List.of(() -> upgrade(timings, 100, surge), () -> upgrade(timings, 1000, surge)));
  }

  private static void upgrade(Timings timings, int nodes, Amount surge) {
    FakeCluster cluster = FakeCluster.create();
    Nodepools<FakeSpec> pools = cluster.nodepools();
    pools.create(
        NodepoolOptions.builder("web", FakeSpec.builder().kubernetesVersion("1.33").build())
            .size(Size.of(nodes))
            .build());
    Workload app =
        Workload.builder("app")
            .replicas(10 * nodes)
            .startDelay(Duration.ofSeconds(1))
            .stopDelay(Duration.ofSeconds(1))
            .build();
    cluster.workloads().deploy(app);
    cluster.workloads().protect(DisruptionBudget.maxUnavailable(app, Amount.percent(10)));
    Change<FakeSpec> upgrade =
        Change.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.34").build());
    timings.time(
        nodes + " nodes",
        () -> pools.apply(upgrade.withRollout(RolloutOptions.builder().maxSurge(surge).build())));
  }
}
