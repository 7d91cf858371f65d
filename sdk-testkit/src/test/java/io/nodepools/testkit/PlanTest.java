package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.UncordonScope;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

class PlanTest extends OnTheFake {
  @Test
  void aDriversOwnExceptionComesOutOfNoRead() {
    givenPool(1);
    Nodepools<FakeSpec> broken =
        overriding(
            "summary",
            unused -> {
              throw new IllegalStateException("a bug");
            });

    assertThat(failure(Code.BACKEND_FAILURE, () -> broken.get("web")))
        .hasMessageContaining("a bug");
    failure(Code.BACKEND_FAILURE, () -> broken.plan(Change.scale("web", 2)));
  }

  @Test
  void aDrainThatWaitsInVainForABudgetNamesTheOption() {
    givenPool(2);
    deployStuck(on("web-1", "shop"));

    assertThat(failure(Code.TIMEOUT, () -> cluster.drain("tier=web", DrainOptions.defaults())))
        .hasMessageContaining("startReplacementsFirst");
  }

  @Test
  void aDrainOfEveryNodeSaysThatNoneIsLeft() {
    givenPool(2);
    deploy(Workload.builder("shop"));

    assertThat(failure(Code.BLOCKED, () -> cluster.drain("tier=web", DrainOptions.keepServing())))
        .hasMessageContaining("since none is in service; add a node, or see requireRoom");
  }

  @Test
  void printsAsATableAndAsJson() {
    givenPool(2);
    deployStuck(on("web-1", "shop"));

    Plan plan = pools.plan(Change.upgrade("web", TO_NEW));

    assertThat(plan)
        .hasToString(
            """
            Plan: upgrade pool web to 1.34 (BLOCKED)
              1. Set the version of new nodes to 1.34
              2. Replace 2 nodes in 2 batches, one node first (max surge 1, max unavailable 0), checking health between them
            Cluster: %s
            Changes (1):
              kubernetesVersion: 1.33 -> 1.34
            Nodes that go (2): web-0, web-1
            Pods that move (1):
              POD             NODE   CONTROLLER               BUDGET
              default/shop-0  web-1  Deployment default/shop  default/shop
            Warnings (1):
              the new nodes have no room for 1 pod, given the node selector, affinity, tolerations and volumes: default/shop-0
            Blockers (1):
              NODE   POD             BUDGET        REASON
              web-1  default/shop-0  default/shop  the budget can never allow an eviction: it needs 1 of 1 pod to stay healthy; loosen it, or see startReplacementsFirst (for a Deployment) and waitOnBlockingBudgets
            """
                .formatted(plan.cluster()));
    JsonObject json = JsonParser.parseString(plan.toJson()).getAsJsonObject();
    assertThat(json.get("blocked").getAsBoolean()).isTrue();
    assertThat(Json.texts(json, "removedNodes")).containsExactly("web-0", "web-1");
    assertThat(Json.objects(json, "movedPods"))
        .containsExactly(
            Json.object(
                "pod",
                "default/shop-0",
                "node",
                "web-1",
                "controller",
                "Deployment default/shop",
                "budgets",
                List.of("default/shop")));
    assertThat(Json.text(Json.objects(json, "blockers").get(0), "kind")).isEqualTo("BUDGET");
    assertThat(cluster.history()).isEmpty();
  }

  @Test
  void shortensLongListsInTheTableOnly() {
    givenPool(1);
    deploy(Workload.builder("app").replicas(25));

    Plan plan = pools.plan(Change.delete("web"));

    assertThat(plan.toString())
        .contains("Pods that move (25)", "and 5 more")
        .doesNotContain("app-24");
    assertThat(plan.toJson()).contains("app-24");
  }

  @Test
  void warnsWhenAWorkloadWouldLoseAllItsReplicasAtOnce() {
    givenPool(2);
    cluster.addNode("spare", Map.of());
    Workload spread = deploy(Workload.builder("spread").replicas(2).putNodeSelector("tier", "web"));
    deploy(Workload.builder("wide").replicas(4));
    Workload guarded =
        deploy(Workload.builder("guarded").replicas(2).putNodeSelector("tier", "web"));
    workloads.protect(DisruptionBudget.maxUnavailable(guarded, Amount.of(1)));
    assertThat(workloads.pods(spread)).extracting(WorkloadPod::node).doesNotHaveDuplicates();

    assertThat(pools.plan(Change.delete("web")).warnings())
        .filteredOn(warning -> warning.contains("would lose"))
        .containsExactly("Deployment default/spread would lose all 2 replicas at once");
    assertThat(pools.plan(Change.upgrade("web", TO_NEW)).warnings())
        .noneMatch(warning -> warning.contains("spread"));
  }

  @ParameterizedTest
  @CsvSource({
    "3000, 0, '1 pod, needing 3000m CPU and 0 MiB'",
    "0, 6000, '1 pod, needing 0m CPU and 6000 MiB'",
    "2000, 4000, "
  })
  void warnsWhenTheRemainingNodesLackRoom(int cpuMillis, int memoryMiB, String expected) {
    givenPool(2);
    deploy(Workload.builder("app").replicas(3).cpuMillis(cpuMillis).memoryMiB(memoryMiB));

    List<String> warnings = pools.plan(Change.scale("web", 1)).warnings();

    if (expected == null) {
      assertThat(warnings).isEmpty();
    } else {
      assertThat(warnings).singleElement().asString().contains("no room for " + expected);
    }
  }

  @Test
  void countsNoRoomOnNodesThatThePodsMayNotUse() {
    givenPool(1);
    deploy(Workload.builder("app"));
    pools.create(
        NodepoolOptions.builder("gpu", OLD)
            .size(Size.of(1))
            .addTaint(Taint.parse("gpu:NoSchedule"))
            .build());

    assertThat(pools.plan(Change.delete("web")).warnings())
        .anyMatch(warning -> warning.contains("no room for 1 pod"));
  }

  @Test
  void countsOnTheRoomThatSurgeBrings() {
    givenPool(2);
    deploy(Workload.builder("app").replicas(4).cpuMillis(4000));
    Change<FakeSpec> upgrade = Change.upgrade("web", TO_NEW);

    assertThat(pools.plan(upgrade).warnings()).isEmpty();
    assertThat(
            pools
                .plan(upgrade.withRollout(RolloutOptions.builder().maxSurge(0).build()))
                .warnings())
        .singleElement()
        .asString()
        .contains("no room for 2 pods");
  }

  @Test
  void warnsOfEachWayPastTheBudgets() {
    givenPool(1);
    deployStuck(Workload.builder("shop"));
    Change<FakeSpec> delete = Change.delete("web");
    Change<FakeSpec> taint =
        Change.update("web", UpdateOptions.builder().addTaint(Taint.parse("x:NoExecute")).build());

    for (Change<FakeSpec> change :
        List.of(
            delete.withoutDrain(),
            delete.withDrain(DrainOptions.builder().disableEviction(true).build()),
            taint.withoutDrain())) {
      Plan plan = pools.plan(change);
      assertThat(plan.blockers()).isEmpty();
      assertThat(plan.warnings()).anyMatch(warning -> warning.contains("budgets do not hold"));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "1.35, false, VERSION_SKEW",
    "1.32, false, DOWNGRADE",
    "1.30, true, VERSION_SKEW",
    "1.31, true, ",
    "1.34.9, false, "
  })
  void checksVersions(String version, boolean allowDowngrade, Blocker.Kind expected) {
    givenPool(1);
    UpgradeOptions options =
        UpgradeOptions.builder().kubernetesVersion(version).allowDowngrade(allowDowngrade).build();

    assertThat(pools.plan(Change.upgrade("web", options)).blockers())
        .extracting(Blocker::kind)
        .isEqualTo(Stream.ofNullable(expected).toList());
  }

  @Test
  void checksTheVersionOfASpecToo() {
    givenPool(1);
    FakeSpec tooNew = FakeSpec.builder().kubernetesVersion("1.35").build();

    failure(
        Code.BLOCKED,
        () -> pools.create(NodepoolOptions.builder("new", tooNew).size(Size.of(1)).build()));
    failure(
        Code.BLOCKED,
        () -> pools.updateSpec("web", FakeSpec.builder().kubernetesVersion("1.32").build()));
    assertThatCluster().wasNotChanged();
  }

  static Stream<Arguments> foreignChanges() {
    return Stream.of(
        foreign("size went from 3 to 4", test -> test.cluster.resizeByHand("web", 4)),
        foreign("size went from 3 to 2", test -> test.cluster.resizeByHand("web", 2)),
        foreign(
            "labels or taints",
            test -> test.pools.update("web", UpdateOptions.builder().putLabel("a", "b").build())),
        foreign("spec or version", test -> test.pools.upgrade("web", TO_NEW)),
        foreign("also affect node web-3", test -> test.cluster.loseNode("web-2")),
        foreign(
            "deleted and created again",
            test -> {
              test.pools.delete("web");
              test.givenPool(3);
            }));
  }

  private static Arguments foreign(String expected, Consumer<PlanTest> change) {
    return Arguments.of(expected, change);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("foreignChanges")
  void isRefusedOnceSomebodyElseHasChangedThePool(String expected, Consumer<PlanTest> change) {
    givenPool(3);
    Plan plan = pools.plan(Change.scale("web", 1));
    change.accept(this);
    cluster.clearHistory();

    assertThat(failure(Code.STALE_PLAN, () -> pools.apply(plan))).hasMessageContaining(expected);
    assertThatCluster().wasNotChanged();
  }

  @Test
  void toDeleteAnAbsentPoolNeverDeletesALaterOne() {
    Plan plan = pools.plan(Change.delete("web"));
    givenPool(0);
    failure(Code.STALE_PLAN, () -> pools.apply(plan));
  }

  @Test
  void removesTheNodesThatItShowedAlthoughOthersHaveBecomeCheaper() {
    givenPool(2);
    Plan plan = pools.plan(Change.scale("web", 1));
    deploy(on("web-1", "app"));

    assertThat(pools.apply(plan).removedNodes())
        .isEqualTo(plan.removedNodes())
        .containsExactly("web-1");
  }

  @Test
  void thatWasBlockedGoesThroughOnceTheBlockerHasGone() {
    givenPool(2);
    Workload shop = deployStuck(Workload.builder("shop"));
    Plan plan = pools.plan(Change.upgrade("web", TO_NEW));
    failure(Code.BLOCKED, () -> pools.apply(plan));

    workloads.scale(shop, 2);
    pools.apply(plan);

    assertThatCluster().hasReadyNodes("web", 2).neverBrokeABudget();
  }

  @Test
  void ofADrainIsRefusedOnceMoreNodesMatch() {
    givenPool(1);
    NodeSelection web = NodeSelection.matching("tier=web");
    Plan first = cluster.planDrain(web, DrainOptions.defaults());
    cluster.addNode("late", Map.of("tier", "web"));

    failure(Code.STALE_PLAN, () -> cluster.apply(first, RunOptions.defaults()));
    assertThat(
            cluster
                .apply(cluster.planDrain(web, DrainOptions.defaults()), RunOptions.defaults())
                .cordonedNodes())
        .hasSize(2);
    cluster.apply(cluster.planUncordon(web, UncordonScope.OURS), RunOptions.defaults());
    assertThatCluster().hasCordonedNodes();
  }

  @Test
  void isRefusedOnAnotherCluster() {
    givenPool(1);
    Plan plan = pools.plan(Change.delete("web"));

    failure(Code.INVALID_ARGUMENT, () -> FakeCluster.create().nodepools().apply(plan));
    failure(Code.INVALID_ARGUMENT, () -> cluster.apply(plan, RunOptions.defaults()));
  }
}
