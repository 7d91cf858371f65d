package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.tuple;

import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.Instance;
import io.nodepools.autoscale.NodeGroup;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NodeGroupTest extends OnTheFake {
  private static final String NO_CAPACITY = "InsufficientInstanceCapacity in zone a";

  @Test
  void anIncreaseReturnsBeforeTheNodesJoin() {
    NodeGroup group = group(1, "0:5:web");

    assertThat(timeTakenBy(() -> group.increaseSize(2))).isZero();

    assertThat(group.instances())
        .extracting(Instance::id, Instance::state)
        .containsExactly(
            tuple("fake://web-0", Instance.State.RUNNING),
            tuple("web-1", Instance.State.CREATING),
            tuple("web-2", Instance.State.CREATING));
    assertThat(pools.find("web").orElseThrow().size()).isEqualTo(Size.of(3));
  }

  @Test
  void anIncreaseStartsFromThePoolAndNotFromTheSnapshot() {
    NodeGroup group = group(1, "0:5:web");
    cluster.resizeByHand("web", 4);
    assertThat(group.targetSize()).isEqualTo(1);

    assertThat(failure(Code.BLOCKED, () -> group.increaseSize(2))).hasMessageContaining("of 6");
    assertThat(failure(Code.BLOCKED, () -> group.increaseSize(Integer.MAX_VALUE)))
        .hasMessageContaining("2147483651");
    group.increaseSize(1);

    assertThat(group.targetSize()).isEqualTo(5);
  }

  @Test
  void aLostReplyDoesNotApplyADeltaTwice() {
    NodeGroup group = group(1, "0:9:web");
    cluster.inject(Fault.lostReply(Write.Kind.UPDATE_POOL, 1));
    group.increaseSize(3);
    assertThat(group.targetSize()).isEqualTo(4);

    cluster.inject(Fault.lostReply(Write.Kind.TERMINATE_NODE, 1));
    group.decreaseTargetSize(-2);
    assertThat(group.targetSize()).isEqualTo(2);
  }

  @Test
  void repeatingAFailedIncreaseFinishesIt() {
    givenPool(1);
    CloudProvider provider = provider("0:9:web").timeout(Duration.ofMillis(50)).build();
    NodeGroup group = provider.nodeGroups().get(0);
    cluster.inject(Fault.lostReply(Write.Kind.UPDATE_POOL, 1));
    assertThat(failure(Code.TIMEOUT, () -> group.increaseSize(2)).effect())
        .isNotEqualTo(NodepoolException.Effect.NOTHING_CHANGED);

    group.increaseSize(2);
    assertThat(group.targetSize()).isEqualTo(3);

    cluster.inject(Fault.lostReply(Write.Kind.UPDATE_POOL, 1));
    failure(Code.TIMEOUT, () -> group.increaseSize(2));
    provider.refresh();
    group.increaseSize(2);
    assertThat(group.targetSize()).isEqualTo(7);
  }

  @Test
  void aDecreaseWithdrawsRequestsAndSparesAMachineThatIsBooting() {
    NodeGroup group = group(1, "0:9:web");
    group.increaseSize(1);
    cluster.advance(Duration.ofSeconds(10));
    group.increaseSize(2);

    assertThat(failure(Code.BLOCKED, () -> group.decreaseTargetSize(-3)))
        .hasMessageContaining("2 machines that started");
    failure(Code.BLOCKED, () -> group.decreaseTargetSize(Integer.MIN_VALUE));
    group.decreaseTargetSize(-2);

    assertThat(nodeNames()).containsExactly("web-0", "web-1");
    assertThat(group.targetSize()).isEqualTo(2);
  }

  @Test
  void aFailedMachineIsListedWithItsErrorAndGoesByIdOrByADecrease() {
    NodeGroup group = group(1, "0:9:web");
    cluster.inject(Fault.launchesFail(2, NO_CAPACITY));
    group.increaseSize(3);
    Instance failed = group.instances().get(1);
    assertThat(failed.failure()).contains(NO_CAPACITY);
    assertThat(failed.outOfResources()).isTrue();

    group.deleteNodes(List.of(failed.id()));
    group.decreaseTargetSize(-1);

    assertThat(nodeNames()).containsExactly("web-0", "web-3");
    assertThat(group.instances()).hasSize(group.targetSize()).hasSize(2);
  }

  @Test
  void aMachineThatNeverRegistersIsDeletedById() {
    NodeGroup group = group(1, "0:9:web");
    cluster.inject(Fault.nodesNeverJoin(1));
    group.increaseSize(1);
    cluster.advance(Duration.ofMinutes(15));

    failure(Code.BLOCKED, () -> group.decreaseTargetSize(-1));
    group.deleteNodes(List.of(group.instances().get(1).id()));

    assertThat(group.instances()).extracting(Instance::id).containsExactly("fake://web-0");
  }

  @Test
  void aBudgetStopsADeleteUnlessTheDrainIsWaived() {
    NodeGroup group = group(2, "0:9:web");
    deployStuck(on("web-0", "db"));
    cluster.clearHistory();

    assertThat(failure(Code.BLOCKED, () -> group.deleteNodes(List.of("web-1", "web-0"))))
        .hasMessageContaining("default/db");
    assertThatCluster().wasNotChanged();

    provider("0:9:web").withoutDrain().build().nodeGroups().get(0).deleteNodes(List.of("web-0"));
    assertThat(nodeNames()).containsExactly("web-1");
  }

  @Test
  void growthDuringTheDrainIsKept() {
    NodeGroup group = group(2, "0:9:web");
    deploy(on("web-0", "slow").stopDelay(Duration.ofSeconds(20)));
    cluster.after(Duration.ofSeconds(10), () -> cluster.resizeByHand("web", 4));

    group.deleteNodes(List.of("web-0"));

    assertThat(nodeNames()).containsExactly("web-1", "web-2", "web-3");
    assertThat(group.targetSize()).isEqualTo(3);
  }

  @Test
  void aNodeThatLeftByItselfDoesNotLowerTheTarget() {
    NodeGroup group = group(2, "2:9:web");
    cluster.loseNode("web-0");

    group.deleteNodes(List.of("web-0"));
    group.deleteNodes(List.of());

    assertThat(group.targetSize()).isEqualTo(2);
  }

  @Test
  void everyChangeLandsOnceUnderRandomFaults() {
    NodeGroup group = group(3, "0:500:web");
    Random random = new Random(7);
    cluster.inject(Fault.random(7, 0.15));
    int expected = 3;
    for (int round = 0; round < 100; round++) {
      int more = 2 + random.nextInt(3);
      group.increaseSize(more);
      cluster.advance(Duration.ofSeconds(random.nextInt(40)));
      List<Instance> going = group.instances().subList(0, 2);
      group.deleteNodes(going.stream().map(Instance::id).toList());
      expected += more - 2;
      assertThat(group.instances()).hasSize(group.targetSize()).hasSize(expected);
    }
  }

  @Test
  void manyThreadsLoseNoIncrease() {
    NodeGroup group = group(0, "0:50:web");

    long refused =
        IntStream.range(0, 64)
            .parallel()
            .mapToObj(
                unused ->
                    catchThrowableOfType(NodepoolException.class, () -> group.increaseSize(1)))
            .filter(Objects::nonNull)
            .count();

    assertThat(refused).isEqualTo(14);
    assertThat(nodeNames()).hasSize(50);
  }

  @Test
  void anIncreaseWaitsForAnotherCallersLockAndThenGivesUp() {
    NodeGroup group = group(1, "0:9:web");
    List<NodepoolException> refusals = new ArrayList<>();
    ProgressListener rival =
        event -> {
          if (event.kind() == ProgressEvent.Kind.NODE_CORDONED) {
            assertThat(
                    timeTakenBy(
                        () -> refusals.add(failure(Code.BUSY, () -> group.increaseSize(1)))))
                .isEqualTo(Duration.ofMinutes(2));
          }
        };

    pools.apply(
        Change.drain("web", DrainOptions.defaults()), RunOptions.builder().listener(rival).build());

    assertThat(refusals).singleElement().asString().contains("drain pool web");
  }

  private NodeGroup group(int size, String spec) {
    givenPool(size);
    return provider(spec).build().nodeGroups().get(0);
  }

  private CloudProvider.Builder<FakeSpec> provider(String spec) {
    return pools.cloudProvider().specs(List.of(spec));
  }
}
