package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.nodepools.Capability;
import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Size;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.NodeGroup;
import io.nodepools.autoscale.ResourceLimiter;
import io.nodepools.spi.NodepoolDriver;
import io.nodepools.spi.Pool;
import io.nodepools.testkit.internal.FakeDriver;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class CloudProviderTest extends OnTheFake {
  @Test
  void readsMakeNoRequest() {
    givenPool(5000);
    List<String> names = nodeNames();
    CloudProvider provider = CloudProvider.of(pools, List.of("0:5000:web"));
    cluster.inject(Fault.outage(Duration.ofDays(1)));

    NodeGroup group = provider.nodeGroups().get(0);
    assertThat(names).allMatch(name -> provider.nodeGroupForNode(name).equals(Optional.of(group)));
    assertThat(group.instances()).hasSize(5000);
    assertThat(group.templateNode()).isPresent();

    failure(Code.UNREACHABLE, provider::refresh);
    assertThat(group.debug()).isEqualTo("web (0:5000) target 5000");
  }

  @Test
  void discoveryLeavesPinnedPoolsAloneAndFollowsTheList() {
    givenPool(1);
    create("b", Size.of(1, 1, 4));
    CloudProvider provider = CloudProvider.discover(pools);
    NodeGroup gone = provider.nodeGroup("b").orElseThrow();
    assertThat(provider.name()).isEqualTo("fake");
    assertThat(provider.nodeGroups()).containsExactly(gone);

    pools.scale("b", Size.of(1));
    create("a", Size.of(0, 0, 2));
    failure(Code.BLOCKED, () -> gone.increaseSize(1));
    provider.refresh();

    assertThat(provider.nodeGroups()).extracting(NodeGroup::id).containsExactly("a");
    failure(Code.NOT_FOUND, () -> gone.increaseSize(1));
    failure(Code.INVALID_ARGUMENT, () -> pools.cloudProvider().discover(" ").build());
  }

  @Test
  void aRangedPoolKeepsItsOwnBounds() {
    create("a", Size.of(1, 2, 4));
    NodeGroup group = CloudProvider.of(pools, List.of("0:9:a")).nodeGroups().get(0);

    assertThat(group.debug()).isEqualTo("a (1:4) target 2");
    assertThat(failure(Code.INVALID_ARGUMENT, () -> CloudProvider.of(pools, List.of("5:9:a"))))
        .hasMessageContaining("\"5:9:a\" lies outside");
  }

  @Test
  void aGroupThatIsGoneLeavesTheOthersUsable() {
    create("a", Size.of(1));
    create("b", Size.of(1));
    CloudProvider provider =
        pools.cloudProvider().specs(List.of("0:3:b", "0:3:a")).resourceLimiter(cores(16)).build();
    pools.delete("b");

    provider.refresh();

    NodeGroup gone = provider.nodeGroups().get(0);
    assertThat(gone.exists()).isFalse();
    assertThat(gone.debug()).isEqualTo("b (0:3) target 0; the pool does not exist");
    failure(Code.NOT_FOUND, () -> gone.increaseSize(1));
    provider.nodeGroups().get(1).increaseSize(1);
    assertThat(pools.nodes("a")).hasSize(2);
  }

  @Test
  void aGroupThatCannotBeReadKeepsItsLastStateAndStillCountsTowardsTheLimits() {
    create("a", Size.of(1));
    create("b", Size.of(1));
    Set<String> broken = new HashSet<>();
    CloudProvider provider =
        viewed(
                pool -> {
                  if (broken.contains(pool.summary().name())) {
                    throw new IllegalStateException("bad record");
                  }
                  return pool.nodes();
                })
            .cloudProvider()
            .specs(List.of("0:3:a", "0:3:b"))
            .resourceLimiter(cores(32))
            .build();
    NodeGroup first = provider.nodeGroups().get(0);
    NodeGroup second = provider.nodeGroups().get(1);
    first.increaseSize(1);
    broken.add("a");

    provider.refresh();

    assertThat(first.problem()).get().asString().contains("bad record");
    assertThat(provider.nodeGroupForNode("a-0")).contains(first);
    failure(Code.BLOCKED, () -> second.increaseSize(2));
    second.increaseSize(1);
    broken.clear();
    provider.refresh();
    assertThat(first.problem()).isEmpty();
  }

  @Test
  void aProviderIsBuiltOverABrokenGroupButNotIfNoneCanBeRead() {
    create("a", Size.of(1));
    create("b", Size.of(1));
    Nodepools<FakeSpec> halfBroken =
        viewed(
            pool -> {
              if (pool.summary().name().equals("a")) {
                throw new NodepoolException(Code.FORBIDDEN, "no access to a");
              }
              return pool.nodes();
            });

    assertThat(CloudProvider.of(halfBroken, List.of("0:3:a", "0:3:b")).nodeGroups())
        .extracting(NodeGroup::debug)
        .containsExactly("a (0:3) target 0; no access to a", "b (0:3) target 1");
    failure(Code.FORBIDDEN, () -> CloudProvider.of(halfBroken, List.of("0:3:a")));
  }

  @Test
  void aRequestWithoutAMachineIsListedAndLowersTheTargetOnce() {
    givenPool(1);
    // As a cloud does, this backend lists only the machines that it has started.
    NodeGroup group =
        CloudProvider.of(
                viewed(pool -> pool.nodes().stream().filter(PoolNode::started).toList()),
                List.of("0:9:web"))
            .nodeGroups()
            .get(0);
    group.increaseSize(3);
    assertThat(group.instances()).hasSize(4);
    List<String> request = List.of(group.instances().get(1).id());

    group.deleteNodes(request);
    group.deleteNodes(request);
    assertThat(group.targetSize()).isEqualTo(3);

    group.decreaseTargetSize(-2);
    assertThat(nodeNames()).containsExactly("web-0");
  }

  @Test
  void limitsCountEveryGroupsRequestsAndEveryOtherNode() {
    create("a", Size.of(0, 0, 9));
    cluster.addNode("stranger", Map.of());
    Supplier<CloudProvider> provider =
        () -> pools.cloudProvider().discover().resourceLimiter(cores(32)).build();
    NodeGroup first = provider.get().nodeGroup("a").orElseThrow();
    create("b", Size.of(0, 0, 9));
    provider.get().nodeGroup("b").orElseThrow().increaseSize(2);

    assertThat(failure(Code.BLOCKED, () -> first.increaseSize(2)))
        .hasMessageContaining("would have 40 of cpu, and its maximum is 32");
    first.increaseSize(1);
  }

  @Test
  void twoGroupsCannotBothTakeTheLastOfAResource() {
    create("a", Size.of(0, 0, 9));
    create("b", Size.of(0, 0, 9));
    NodeGroup rival =
        pools.cloudProvider().discover().resourceLimiter(cores(8)).build().nodeGroups().get(1);
    List<NodepoolException> refusals = new ArrayList<>();
    ProgressListener betweenCountAndWrite =
        event -> {
          if (event.kind() == ProgressEvent.Kind.STEP) {
            refusals.add(failure(Code.BUSY, () -> rival.increaseSize(1)));
          }
        };

    pools
        .cloudProvider()
        .discover()
        .resourceLimiter(cores(8))
        .listener(betweenCountAndWrite)
        .build()
        .nodeGroups()
        .get(0)
        .increaseSize(1);

    assertThat(refusals).hasSize(1);
    failure(Code.BLOCKED, () -> rival.increaseSize(1));
  }

  @Test
  void aMinimumStopsADeleteAndAResourceThatAGroupLacksStopsNothing() {
    givenPool(3);
    ResourceLimiter limits =
        ResourceLimiter.builder()
            .putMinimum("memory", 32L << 30)
            .minCores(0)
            .putMaximum("nvidia.com/gpu", 0)
            .build();
    NodeGroup group =
        pools
            .cloudProvider()
            .specs(List.of("0:9:web"))
            .resourceLimiter(limits)
            .build()
            .nodeGroups()
            .get(0);

    assertThat(failure(Code.BLOCKED, () -> group.deleteNodes(List.of("web-0", "web-1"))))
        .hasMessageContaining("memory, and its minimum is 34359738368");
    assertThatCluster().wasNotChanged();
    group.deleteNodes(List.of("web-0"));
    group.increaseSize(1);

    assertThat(limits.resources()).containsExactly("memory", "nvidia.com/gpu");
    assertThat(limits.max("cpu")).isEqualTo(Long.MAX_VALUE);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ResourceLimiter.builder().minCores(2).maxCores(1).build())
        .withMessageContaining("minCores 2");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ResourceLimiter.builder().putMaximum("cpu", 8000).build())
        .withMessageContaining("maxCores");
  }

  @Test
  void anAutoprovisionedGroupOutlivesItsProviderAndGoesOnlyWhenEmpty() {
    Supplier<CloudProvider> provider =
        () -> pools.cloudProvider().addMachineType("small", OLD, 3).build();
    NodeGroup described = provider.get().newNodeGroup("small", Map.of("a", "b"), List.of());
    failure(Code.NOT_FOUND, () -> described.increaseSize(1));
    described.create().increaseSize(1);

    CloudProvider restarted = provider.get();
    NodeGroup group = restarted.newNodeGroup("small", Map.of("a", "b"), List.of()).create();

    assertThat(restarted.nodeGroups()).containsExactly(group);
    assertThat(group.targetSize()).isEqualTo(1);
    assertThat(failure(Code.BLOCKED, group::delete)).hasMessageContaining("still has 1 machine");
    failure(Code.CONFLICT, restarted.nodeGroups().get(0)::create);
    assertThat(restarted.newNodeGroup("small", Map.of(), List.of()).id()).isNotEqualTo(group.id());
    assertThat(
            failure(
                Code.INVALID_ARGUMENT, () -> restarted.newNodeGroup("big", Map.of(), List.of())))
        .hasMessageContaining("\"big\" is not one of [small]");
    failure(
        Code.INVALID_ARGUMENT, () -> restarted.newNodeGroup("small", Map.of("a b", ""), List.of()));
  }

  @Test
  void aRefreshThatCouldNotReadTheGroupLeavesAFailedIncreaseSafeToRepeat() {
    givenPool(1);
    AtomicBoolean broken = new AtomicBoolean();
    CloudProvider provider =
        viewed(
                pool -> {
                  if (broken.get()) {
                    throw new NodepoolException(Code.FORBIDDEN, "no access");
                  }
                  return pool.nodes();
                })
            .cloudProvider()
            .specs(List.of("0:9:web"))
            .timeout(Duration.ofMillis(50))
            .build();
    NodeGroup group = provider.nodeGroups().get(0);
    cluster.inject(Fault.lostReply(Write.Kind.UPDATE_POOL, 1));
    failure(Code.TIMEOUT, () -> group.increaseSize(2));

    broken.set(true);
    provider.refresh();
    broken.set(false);
    assertThat(group.targetSize()).isEqualTo(1);
    group.increaseSize(2);

    assertThat(group.targetSize()).isEqualTo(3);
  }

  @Test
  void aNodeThatIsLargerThanItsTemplateCountsInFullTowardsAMaximum() {
    givenPool(2);
    NodeGroup group =
        viewed(pool -> pool.nodes().stream().map(CloudProviderTest::with16Cores).toList())
            .cloudProvider()
            .specs(List.of("0:9:web"))
            .resourceLimiter(cores(40))
            .build()
            .nodeGroups()
            .get(0);

    assertThat(failure(Code.BLOCKED, () -> group.increaseSize(2)))
        .hasMessageContaining("48 of cpu");
    group.increaseSize(1);
  }

  private static PoolNode with16Cores(PoolNode machine) {
    return PoolNode.builder()
        .name(machine.name())
        .node(
            machine
                .node()
                .map(node -> node.toBuilder().allocatable(Map.of("cpu", 16_000L)).build()))
        .build();
  }

  private void create(String name, Size size) {
    pools.create(NodepoolOptions.builder(name, OLD).size(size).build());
  }

  private static ResourceLimiter cores(int most) {
    return ResourceLimiter.builder().maxCores(most).build();
  }

  /** The fake's pools, with another way of listing their machines. */
  @SuppressWarnings("unchecked")
  private Nodepools<FakeSpec> viewed(Function<Pool<?>, List<PoolNode>> machines) {
    NodepoolDriver<FakeSpec> driver =
        new FakeDriver<>(cluster.world(), FakeSpec.backend(EnumSet.allOf(Capability.class)));
    Function<Object, Object> reading =
        found ->
            ((Optional<Pool<?>>) found)
                .map(pool -> altered(Pool.class, pool, "nodes", unused -> machines.apply(pool)));
    return Nodepools.of(
        (NodepoolDriver<FakeSpec>) altered(NodepoolDriver.class, driver, "read", reading),
        cluster,
        LockOptions.defaults());
  }

  private static Object altered(
      Class<?> type, Object target, String name, Function<Object, Object> alter) {
    return Proxy.newProxyInstance(
        type.getClassLoader(),
        new Class<?>[] {type},
        (proxy, method, arguments) -> {
          try {
            Object result = method.invoke(target, arguments);
            return method.getName().equals(name) ? alter.apply(result) : result;
          } catch (InvocationTargetException e) {
            throw e.getCause();
          }
        });
  }
}
