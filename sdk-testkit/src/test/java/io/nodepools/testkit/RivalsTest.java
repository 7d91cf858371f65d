package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.NodeGroup;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import io.nodepools.spi.TemplateChange;
import io.nodepools.spi.UpgradeStyle;
import io.nodepools.testkit.internal.FakeDriver;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Others act on the pool in the middle of a call. */
class RivalsTest extends OnTheFake {
  private static final UpdateOptions EVICTING =
      UpdateOptions.builder().addTaint(Taint.parse("x:NoExecute")).build();

  private final Call outside = Calls.on(cluster).background();

  private void givenRange(int desired) {
    pools.create(NodepoolOptions.builder("web", OLD).size(Size.of(0, desired, 20)).build());
    cluster.clearHistory();
  }

  /** Gives each node's drain a minute to do. */
  private Workload deploySlow(int replicas) {
    return deploy(
        Workload.builder("app")
            .replicas(replicas)
            .stopDelay(Duration.ofMinutes(1))
            .gracePeriod(Duration.ofMinutes(1)));
  }

  private void after(int seconds, Runnable action) {
    cluster.after(Duration.ofSeconds(seconds), action);
  }

  private int desired() {
    return pools.get("web").size().desired();
  }

  private Nodepools<FakeSpec> upgrading(UpgradeStyle style) {
    return cluster.nodepools(FakeSpec.backend(pools.capabilities(), style));
  }

  /** Reads the pool as somebody outside the call would. */
  private Pool<FakeSpec> reading(UpgradeStyle style) {
    return new FakeDriver<>(cluster.world(), FakeSpec.backend(pools.capabilities(), style))
        .read(outside, "web")
        .orElseThrow();
  }

  private void putTheTemplateBack() {
    reading(UpgradeStyle.REPLACE).updateSpec(OLD).steps().forEach(step -> step.run(outside));
  }

  @Test
  void aMachineThatJoinsDuringAScaleInIsDrainedToo() {
    givenRange(3);
    Workload app = deploy(Workload.builder("app").replicas(30).startDelay(Duration.ofSeconds(10)));
    workloads.protect(DisruptionBudget.maxUnavailable(app, Amount.of(1)));
    pools.apply(Change.scale("web", 4), RunOptions.builder().detach(true).build());
    cluster.advance(Duration.ofSeconds(10));

    Result result = pools.scale("web", 2);

    assertThat(result.removedNodes()).contains("web-3").hasSize(2);
    assertThat(workloads.readyReplicas(app)).isGreaterThanOrEqualTo(29);
    assertThatCluster().neverBrokeABudget().hasReadyNodes("web", 2).hasNoLeftovers();
  }

  @Test
  void aHolderThatStallsBetweenTwoWritesOfAStepStartsNoOtherOnceItsLockIsGone() {
    givenRange(4);
    Nodepools<FakeSpec> stalling =
        overriding(
            "remove",
            arguments ->
                List.of(
                    Step.of(
                        "Terminate",
                        call ->
                            call.forEach(
                                List.of("web-3", "web-2"),
                                name -> {
                                  cluster.loseNode(name);
                                  cluster.inject(Fault.outage(Duration.ofSeconds(95)));
                                  cluster.advance(Duration.ofSeconds(95));
                                  pools.scale("web", 4);
                                }))));

    assertThat(failure(Code.BUSY, () -> stalling.scale("web", 2)))
        .hasMessageContaining("taken over");

    assertThat(nodeNames()).contains("web-2");
  }

  @Test
  void podsThatLandWhileAStepPausesAreNotEndedWithTheirMachine() {
    givenRange(2);
    AtomicBoolean once = new AtomicBoolean();
    Step pause =
        Step.of(
            "Pause",
            call -> {
              if (!once.getAndSet(true)) {
                cluster.uncordon(List.of("web-1"));
                deploy(on("web-1", "late"));
                call.pause(Duration.ofMinutes(1));
              }
            });
    Step end = Step.of("Terminate", call -> cluster.resizeByHand("web", 1));

    Result result =
        overriding("remove", unused -> List.of(pause, end)).removeNodes("web", List.of("web-1"));

    assertThat(result.evictedPods()).containsExactly("default/late-0");
  }

  @Test
  void aPlanIsStaleOnceAnAutoscalerHasGrownThePoolAndStaysSo() {
    givenRange(5);
    deploySlow(5);
    Plan plan = pools.plan(Change.scale("web", 4));
    after(10, () -> cluster.resizeByHand("web", 9));

    assertThat(failure(Code.STALE_PLAN, () -> pools.apply(plan))).hasMessageContaining("to 9");
    failure(Code.STALE_PLAN, () -> pools.apply(plan));

    assertThat(nodeNames()).hasSize(9);
  }

  @Test
  void aPlanIsCheckedAgainAfterATransientFailure() {
    givenRange(5);
    Plan plan = pools.plan(Change.scale("web", 4));
    cluster.inject(Fault.throttled(Write.Kind.TERMINATE_NODE, 1));
    cluster.after(Duration.ofMillis(1), () -> cluster.resizeByHand("web", 9));

    failure(Code.STALE_PLAN, () -> pools.apply(plan));

    assertThat(nodeNames()).hasSize(9);
  }

  @Test
  void aPlannedDeleteDoesNotTouchANodeThatJoinedSince() {
    givenRange(1);
    deploySlow(1);
    Plan plan = pools.plan(Change.delete("web"));
    after(1, () -> cluster.resizeByHand("web", 2));

    assertThat(failure(Code.STALE_PLAN, () -> pools.apply(plan))).hasMessageContaining("web-1");

    assertThatCluster().hasCordonedNodes("web-0");
  }

  @ParameterizedTest
  @CsvSource({"web-1, 4, 3", "web-9, 4, 4", "web-1, 12, 11"})
  void removingANodeLowersWhateverSizeAnAutoscalerHasSet(String node, int set, int expected) {
    givenRange(10);
    deploySlow(10);
    after(10, () -> cluster.resizeByHand("web", set));

    pools.removeNodes("web", List.of(node));

    assertThat(desired()).isEqualTo(expected);
    assertThat(nodeNames()).hasSize(expected).doesNotContain(node);
  }

  @Test
  void aNamedNodeThatVanishesInMidDrainStillLowersTheSize() {
    givenRange(10);
    deploySlow(10);
    after(10, () -> cluster.loseNode("web-1"));

    pools.removeNodes("web", List.of("web-1"));

    assertThat(desired()).isEqualTo(9);
    assertThat(nodeNames()).hasSize(9).doesNotContain("web-1", "web-10");
  }

  @Test
  void aNamedNodeThatVanishesAfterTheLastReadingIsAWarning() {
    givenRange(2);
    ProgressListener spotInterruption =
        event -> {
          if (event.message().startsWith("Terminate")) {
            cluster.loseNode("web-1");
          }
        };

    Result result =
        pools.apply(
            Change.removeNodes("web", List.of("web-1")),
            RunOptions.builder().listener(spotInterruption).build());

    assertThat(result.warnings()).singleElement().asString().contains("size is 2 rather than 1");
  }

  @Test
  void aNamedNodeThatVanishesAfterAFailedTerminateStillLowersTheSize() {
    givenRange(5);
    cluster.inject(Fault.serverError(Write.Kind.TERMINATE_NODE, 1));
    cluster.after(Duration.ofMillis(1), () -> cluster.loseNode("web-1"));

    Result result = pools.removeNodes("web", List.of("web-1"));

    assertThat(desired()).isEqualTo(4);
    assertThat(result.removedNodes()).contains("web-1");
    assertThat(result.cordonedNodes()).isEmpty();
  }

  @Test
  void aMachineWhoseTerminateLostItsReplyIsInTheResult() {
    givenRange(2);
    cluster.inject(Fault.lostReply(Write.Kind.TERMINATE_NODE, 1));

    Result result = pools.scale("web", 1);

    assertThat(result.removedNodes()).containsExactly("web-1");
    assertThat(result.cordonedNodes()).isEmpty();
  }

  @Test
  void aPlannedDrainOrUpdateCoversAMachineThatWasStarting() {
    givenRange(1);
    deploySlow(1);
    cluster.resizeByHand("web", 2);
    Plan drain = pools.plan(Change.drain("web", DrainOptions.defaults()));

    pools.apply(pools.plan(Change.update("web", EVICTING)));

    assertThat(drain.drainedNodes()).containsExactlyInAnyOrder("web-0", "web-1");
    assertThatCluster().hasReadyNodes("web", 2).hasNoLeftovers();
  }

  @Test
  void aNestedCallChecksItsPlanAlthoughTheOuterCallIsUnderWay() {
    givenRange(3);
    Plan plan = pools.plan(Change.upgrade("web", TO_NEW));
    pools.update("web", UpdateOptions.builder().putLabel("a", "b").build());
    Step nested = Step.of("Upgrade", call -> call.nested(part -> pools.apply(plan, part)));

    failure(Code.STALE_PLAN, () -> outside.perform(List.of(nested)));
  }

  @Test
  void aStepThatFailsUnderANewNameEachTimeIsNoProgress() {
    givenRange(1);
    AtomicInteger attempts = new AtomicInteger();
    Consumer<Call> failing =
        call -> {
          throw new NodepoolException(Code.UNAVAILABLE, "it failed");
        };
    Nodepools<FakeSpec> renaming =
        overriding(
            "resize", unused -> List.of(Step.of("Run " + attempts.incrementAndGet(), failing)));
    RunOptions bounded = RunOptions.builder().timeout(Duration.ofMinutes(10)).build();

    failure(Code.UNAVAILABLE, () -> renaming.apply(Change.scale("web", 2), bounded));
  }

  @Test
  void aScaleInGivesUpOnAnAutoscalerThatKeepsGrowingThePool() {
    givenRange(3);
    deploySlow(60);
    ProgressListener autoscaler =
        event -> {
          if (event.kind() == ProgressEvent.Kind.NODE_DRAINED) {
            cluster.resizeByHand("web", desired() + 1);
          }
        };

    failure(
        Code.CONFLICT,
        () ->
            pools.apply(Change.scale("web", 2), RunOptions.builder().listener(autoscaler).build()));

    assertThat(written(Write.Kind.TERMINATE_NODE)).isEmpty();
  }

  @Test
  void aScaleOutThatSomebodyTakesBackIsNoSuccess() {
    givenRange(2);
    after(10, () -> cluster.resizeByHand("web", 3));

    assertThat(failure(Code.CONFLICT, () -> pools.scale("web", 5)))
        .hasMessageContaining("size to 3");
  }

  @Test
  void aRolloutWhoseOwnNewMachineIsOutdatedStops() {
    givenPool(2);
    Nodepools<FakeSpec> neverCurrent =
        overriding(
            "nodes",
            unused ->
                cluster.world().pool("web").nodes().stream()
                    .map(
                        node ->
                            PoolNode.builder()
                                .name(node.name())
                                .node(node.node())
                                .surplus(node.surplus())
                                .upToDate(false)
                                .build())
                    .toList());
    RunOptions bounded = RunOptions.builder().timeout(Duration.ofHours(1)).build();

    NodepoolException stop =
        failure(Code.CONFLICT, () -> neverCurrent.apply(Change.upgrade("web", TO_NEW), bounded));

    assertThat(stop).hasMessageContainingAll("new machine is outdated", "web-2");
    assertThat(written(Write.Kind.TERMINATE_NODE)).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"REPLACE, 0", "REPLACE, 100", "IN_PLACE, 0", "IN_PLACE, 100"})
  void anUpgradeWhoseTemplateIsPutBackIsNoSuccess(UpgradeStyle style, int seconds) {
    givenPool(3);
    deploySlow(3);
    after(seconds, this::putTheTemplateBack);

    assertThat(failure(Code.CONFLICT, () -> upgrading(style).upgrade("web", TO_NEW)))
        .hasMessageContaining("changed the pool's spec or version");
  }

  @Test
  void aWriteThatSucceedsInEveryAttemptIsNoProgress() {
    givenPool(2);
    Nodepools<FakeSpec> failing =
        overriding(
            "surge",
            unused ->
                List.of(
                    Step.of("Tag", Call::wrote),
                    Step.of(
                        "Detach",
                        call -> {
                          throw new NodepoolException(Code.UNAVAILABLE, "it failed");
                        })));
    RunOptions bounded = RunOptions.builder().timeout(Duration.ofHours(1)).build();

    Duration taken =
        timeTakenBy(
            () ->
                failure(
                    Code.UNAVAILABLE, () -> failing.apply(Change.upgrade("web", TO_NEW), bounded)));

    assertThat(taken).isBetween(Duration.ofMinutes(5), Duration.ofMinutes(6));
  }

  @Test
  void aNodeThatJoinsDuringANoExecuteUpdateIsDrainedAndTainted() {
    givenRange(2);
    Workload app = deploySlow(4);
    after(1, () -> cluster.resizeByHand("web", 3));

    pools.update("web", EVICTING);

    assertThat(cluster.nodes()).hasSize(3).allMatch(node -> node.taints().size() == 1);
    assertThat(workloads.pods(app)).isEmpty();
    assertThatCluster().hasReadyNodes("web", 3).hasNoLeftovers();
  }

  @Test
  void anUncordonDuringAnUpgradeInPlaceLeavesNoNodeCordoned() {
    givenPool(2);
    deploySlow(2);
    after(20, () -> cluster.uncordon("tier=web"));

    upgrading(UpgradeStyle.IN_PLACE).upgrade("web", TO_NEW);

    assertThatCluster().hasReadyNodes("web", 2).hasNoLeftovers();
  }

  @Test
  void anUpgradeInPlaceWaitsForAMachineThatIsStillStarting() {
    givenRange(1);
    cluster.resizeByHand("web", 2);

    upgrading(UpgradeStyle.IN_PLACE).upgrade("web", TO_NEW);

    assertThat(cluster.nodes())
        .extracting(ClusterNode::kubeletVersion)
        .containsExactly("v1.34.0", "v1.34.0");
  }

  @Test
  void anUpdateLeavesTheCordonOfADrainThatCameMeanwhile() {
    givenPool(2);
    deploy(on("web-0", "slow").stopDelay(Duration.ofSeconds(20)));
    after(5, () -> cluster.drain(List.of("web-1"), DrainOptions.defaults()));

    pools.update("web", EVICTING);

    assertThatCluster().hasCordonedNodes("web-1");
    cluster.uncordon("tier=web");
    assertThatCluster().hasCordonedNodes().hasNoLeftovers();
  }

  @Test
  void aScaleInThatIsGivenUpLeavesTheCordonOfAnEarlierDrain() {
    givenRange(2);
    cluster.drain(List.of("web-1"), DrainOptions.defaults());
    cluster.inject(Fault.forbidden(Write.Kind.TERMINATE_NODE));
    failure(Code.FORBIDDEN, () -> pools.scale("web", 1));

    pools.scale("web", 2);

    assertThatCluster().hasCordonedNodes("web-1");
  }

  @Test
  void aPlanDoesNotRemoveANodeThatItOnlyUncordons() {
    givenRange(3);
    cluster.inject(Fault.forbidden(Write.Kind.TERMINATE_NODE));
    failure(Code.FORBIDDEN, () -> pools.scale("web", 0));
    cluster.clearFaults();
    Plan plan = pools.plan(Change.scale("web", 2));
    assertThat(plan.removedNodes()).containsExactly("web-2");
    cluster.breakNode("web-0");
    after(10, () -> cluster.repairNode("web-0"));

    assertThat(pools.apply(plan).removedNodes()).containsExactly("web-2");
  }

  @Test
  void thePlanOfAnUpgradeInPlaceListsAMachineThatIsStillStarting() {
    givenRange(1);
    cluster.resizeByHand("web", 2);

    Plan plan = upgrading(UpgradeStyle.IN_PLACE).plan(Change.upgrade("web", TO_NEW));

    assertThat(plan.drainedNodes()).containsExactly("web-0", "web-1");
  }

  @ParameterizedTest
  @CsvSource({"3", "6"})
  void aPlanWhoseSizeSomebodyOverwritesIsStale(int set) {
    givenRange(2);
    Plan plan = pools.plan(Change.scale("web", 4));
    after(10, () -> cluster.resizeByHand("web", set));

    failure(Code.STALE_PLAN, () -> pools.apply(plan));

    assertThat(desired()).isEqualTo(set);
  }

  @Test
  void anUpdateNamesTheMachinesThatMayJoinWithoutIt() {
    givenRange(1);
    cluster.resizeByHand("web", 2);

    assertThat(pools.update("web", EVICTING).warnings())
        .anyMatch(warning -> warning.endsWith("once they have: web-1"));

    cluster.advance(Duration.ofMinutes(1));
    assertThat(pools.update("web", EVICTING).warnings()).isEmpty();
    assertThat(cluster.nodes())
        .hasSize(2)
        .allMatch(node -> node.taints().equals(EVICTING.taints()));
  }

  @Test
  void anUpdateThatSomebodyTakesBackOnThePoolIsMadeAgain() {
    givenRange(1);
    AtomicBoolean takenBack = new AtomicBoolean();
    ProgressListener rival =
        event -> {
          if (event.message().startsWith("Update node") && !takenBack.getAndSet(true)) {
            reading(UpgradeStyle.REPLACE)
                .update(UpdateOptions.builder().addRemovedLabel("team").build())
                .forEach(step -> step.run(outside));
          }
        };

    pools.apply(
        Change.update("web", UpdateOptions.builder().putLabel("team", "red").build()),
        RunOptions.builder().listener(rival).build());

    assertThat(takenBack).isTrue();
    assertThat(pools.get("web").labels()).containsEntry("team", "red");
  }

  @Test
  void aCreateSaysThatSomebodyHasResizedThePool() {
    after(10, () -> cluster.resizeByHand("web", 1));

    Result result =
        pools.create(NodepoolOptions.builder("web", OLD).size(Size.of(0, 3, 9)).build());

    assertThat(result.warnings())
        .containsExactly("somebody else has set the pool's size to 1 meanwhile");
  }

  @Test
  void aGroupThatGrowsWhileItIsBeingDeletedStays() {
    NodeGroup group =
        pools
            .cloudProvider()
            .addMachineType("small", OLD, 3)
            .build()
            .newNodeGroup("small", Map.of(), List.of())
            .create();
    cluster.inject(Fault.serverError(Write.Kind.DELETE_POOL, 1));
    after(0, () -> cluster.resizeByHand(group.id(), 2));

    failure(Code.CONFLICT, group::delete);

    assertThat(pools.nodes(group.id())).hasSize(2);
  }

  @Test
  void aReplacementSaysThatItFinishesAnEarlierOneAlsoAfterARetry() {
    givenRange(2);
    cluster.inject(Fault.forbidden(Write.Kind.TERMINATE_NODE));
    failure(Code.FORBIDDEN, () -> pools.replace("web"));
    cluster.clearFaults();
    AtomicBoolean failed = new AtomicBoolean();
    Nodepools<FakeSpec> flaky =
        overriding(
            "canSurge",
            arguments -> {
              if (!failed.getAndSet(true)) {
                throw new NodepoolException(Code.UNAVAILABLE, "503");
              }
              return true;
            });

    assertThat(flaky.replace("web").warnings())
        .anyMatch(warning -> warning.contains("earlier replacement"));
  }

  @Test
  void anUpdateBetweenAReplacementAndItsRepeatMakesItSkipNoNode() {
    givenRange(3);
    cluster.inject(Fault.forbidden(Write.Kind.TERMINATE_NODE));
    failure(Code.FORBIDDEN, () -> pools.replace("web"));
    cluster.clearFaults();
    pools.update("web", EVICTING);

    assertThat(pools.replace("web").removedNodes()).containsExactly("web-0", "web-1", "web-2");

    assertThatCluster().hasReadyNodes("web", 3).hasNoLeftovers();
  }

  @Test
  void deletingAGroupsNodeLowersTheSizeThatSomebodyHasSetMeanwhile() {
    givenRange(6);
    deploySlow(6);
    NodeGroup group = CloudProvider.discover(pools).nodeGroups().get(0);
    after(10, () -> cluster.resizeByHand("web", 3));

    group.deleteNodes(List.of("web-0"));

    assertThat(nodeNames()).containsExactly("web-1", "web-2");
  }

  @Test
  void anUpgradeThatHasOnlyTheTemplateLeftToSetConfirmsIt() {
    givenRange(1);
    pools.upgrade("web", TO_NEW);
    putTheTemplateBack();
    Nodepools<FakeSpec> overtaken =
        overriding(
            "upgrade",
            arguments -> {
              TemplateChange change = reading(UpgradeStyle.REPLACE).upgrade(TO_NEW);
              List<Step> steps = new ArrayList<>(change.steps());
              steps.add(Step.of("Somebody puts it back", call -> putTheTemplateBack()));
              return TemplateChange.of(steps, change.outdated());
            });

    failure(Code.CONFLICT, () -> overtaken.upgrade("web", TO_NEW));
  }

  @Test
  void aDelegatedUpgradeIsConfirmedAgainAfterWaitingForNodes() {
    givenRange(1);
    Nodepools<FakeSpec> delegating =
        overriding(
            "upgrade",
            arguments -> {
              TemplateChange change = reading(UpgradeStyle.DELEGATED).upgrade(TO_NEW);
              return TemplateChange.delegated(
                  change.steps(),
                  change.outdated(),
                  () -> {
                    Optional<String> pending = change.delegatedWork().orElseThrow().get();
                    cluster.resizeByHand("web", 2);
                    after(10, this::putTheTemplateBack);
                    return pending;
                  });
            });

    failure(Code.CONFLICT, () -> delegating.upgrade("web", TO_NEW));
  }

  @Test
  void aResizeWhoseBoundsSomebodyOverwritesIsNoSuccess() {
    givenRange(2);
    after(10, () -> outside.perform(reading(UpgradeStyle.REPLACE).resize(Size.of(0, 3, 4))));

    assertThat(failure(Code.CONFLICT, () -> pools.scale("web", Size.of(1, 3, 5))))
        .hasMessageContaining("3 (0 to 4)");
  }

  @Test
  void aSpecUpdateWhoseImageSomebodyChangesAtTheEndIsNoSuccess() {
    givenRange(1);
    UpgradeOptions image = UpgradeOptions.builder().launchTemplateVersion(2).build();
    Step rival =
        Step.of(
            "Somebody sets an image",
            call -> outside.perform(reading(UpgradeStyle.REPLACE).upgrade(image).steps()));
    Nodepools<FakeSpec> overtaken =
        overriding("updateSpec", arguments -> TemplateChange.of(List.of(rival), List.of()));

    failure(Code.CONFLICT, () -> overtaken.updateSpec("web", OLD));
  }

  @Test
  void aRolloutGoesOnThroughOutagesThatAddUpToHours() {
    givenPool(40);
    Set<Integer> batches = new HashSet<>();
    ProgressListener outagePerBatch =
        event -> {
          int ended = written(Write.Kind.TERMINATE_NODE).size();
          if (event.kind() == ProgressEvent.Kind.STEP && ended > 0 && batches.add(ended)) {
            cluster.inject(Fault.outage(Duration.ofMinutes(3)));
          }
        };

    pools.apply(
        Change.replace("web"),
        RunOptions.builder().timeout(Duration.ofDays(1)).listener(outagePerBatch).build());

    assertThat(written(Write.Kind.TERMINATE_NODE)).hasSize(40);
    assertThat(batches).hasSizeGreaterThan(30);
  }
}
