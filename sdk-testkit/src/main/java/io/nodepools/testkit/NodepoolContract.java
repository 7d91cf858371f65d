package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Capability;
import io.nodepools.Change;
import io.nodepools.Cluster;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.engine.Marks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;

/**
 * The behaviour that every backend shares, as JUnit tests. Extend it to enrol a backend. What the
 * backend lacks is tested as a refusal that changes nothing.
 *
 * @param <S> the backend's spec type
 */
public abstract class NodepoolContract<S> {
  private static final String LABEL = "contract";
  private static final Taint TAINT = Taint.parse("dedicated=contract:NoSchedule");

  private final String pool = "contract-" + UUID.randomUUID().toString().substring(0, 8);
  private final Set<String> created = new LinkedHashSet<>();
  private final List<Workload> deployed = new ArrayList<>();

  /** Creates the contract. */
  protected NodepoolContract() {}

  /** The pools under test; the same object throughout one test. */
  protected abstract Nodepools<S> pools();

  /** The cluster that their nodes join. */
  protected abstract Cluster cluster();

  /** That cluster's workloads. */
  protected abstract Workloads workloads();

  /** A spec whose version is one minor below the control plane's. */
  protected abstract S spec();

  /** A spec of the same version whose machines differ. */
  protected abstract S otherSpec();

  /** Makes a pool. A backend that cannot create pools overrides this. */
  protected void provision(NodepoolOptions<S> options) {
    pools().create(options);
  }

  @AfterEach
  final void removeWhatTheTestMade() {
    deployed.forEach(workloads()::remove);
    if (pools().capabilities().contains(Capability.DELETE)) {
      created.forEach(name -> pools().apply(Change.delete(name).withoutDrain()));
    }
  }

  @Nested
  final class Create {
    @Test
    void returnsWithReadyNodesThatBearTheLabelsAndTaints() {
      Map<String, String> labels =
          Map.of("flag", "true", "release", "1.10", "agent", "007", "empty", "");
      NodepoolOptions<S> options = options(Size.of(1, 2, 5)).labels(labels).addTaint(TAINT).build();
      if (refused(Capability.CREATE, Change.create(options))) {
        return;
      }
      assertThat(pools().create(options).changed()).isTrue();

      assertThat(summary().size()).isEqualTo(Size.of(1, 2, 5));
      assertThat(summary().status()).isEqualTo(Summary.Status.READY);
      assertThat(summary().labels()).isEqualTo(labels);
      assertThat(summary().taints()).containsExactly(TAINT);
      assertThat(pools().list()).extracting(Summary::name).contains(pool);
      assertInService(2);
      for (ClusterNode node : nodes()) {
        assertThat(node.labels()).containsAllEntriesOf(labels);
        assertThat(node.taints()).contains(TAINT);
      }
    }

    @Test
    void succeedsAgainIfIdenticalAndConflictsIfNot() {
      NodepoolOptions<S> options = given(Size.of(1));
      if (refused(Capability.CREATE, Change.create(options))) {
        return;
      }
      assertThat(pools().create(options).changed()).isFalse();
      assertRefused(
          Code.CONFLICT,
          "size 1 rather than 2",
          () -> pools().create(options.toBuilder().size(Size.of(2)).build()));
      assertRefused(
          Code.CONFLICT,
          "another spec",
          () -> pools().create(options.toBuilder().spec(otherSpec()).build()));
    }

    @Test
    void isNotDoneByItsPlan() {
      Change<S> create = Change.create(options(Size.of(1)).build());
      if (refused(Capability.CREATE, create)) {
        return;
      }
      Plan plan = pools().plan(create);
      assertThat(plan.steps()).isNotEmpty();
      assertThat(pools().find(pool)).isEmpty();

      pools().apply(plan);
      assertInService(1);
      assertThat(pools().plan(create).isEmpty()).isTrue();
    }
  }

  @Nested
  final class Scale {
    @Test
    void movesAPinnedPoolsBoundsWithIt() {
      given(Size.of(1));
      if (refused(Capability.SCALE, Change.scale(pool, 3))) {
        return;
      }
      for (int size : List.of(3, 0, 1)) {
        pools().scale(pool, size);
        assertThat(summary().size()).isEqualTo(Size.of(size));
        assertInService(size);
      }
      assertThat(pools().scale(pool, 1).changed()).isFalse();
    }

    @Test
    void refusesASizeOutsideARangeAndAnUnknownPool() {
      given(Size.of(1, 1, 2));
      if (refused(Capability.SCALE, Change.scale(pool, 2))) {
        return;
      }
      assertThat(pools().plan(Change.scale(pool, 3)).blockers())
          .extracting(Blocker::kind)
          .containsExactly(Blocker.Kind.BOUNDS);
      assertRefused(Code.BLOCKED, "bounds of 1 to 2", () -> pools().scale(pool, 3));
      assertRefused(Code.BLOCKED, "bounds of 1 to 2", () -> pools().removeNodes(pool, names()));
      assertRefused(Code.NOT_FOUND, "no-such-pool", () -> pools().scale("no-such-pool", 1));
      assertRefused(Code.NOT_FOUND, "no-such-pool", () -> pools().get("no-such-pool"));
    }

    @Test
    void keepsTheDesiredCountWhenOnlyABoundChanges() {
      given(Size.of(1, 2, 3));
      Change<S> widen = Change.scale(pool, ScaleOptions.builder().max(5).build());
      if (refused(Capability.SCALE, widen)) {
        return;
      }

      pools().apply(widen);
      assertThat(summary().size()).isEqualTo(Size.of(1, 2, 5));
      assertRefused(
          Code.BLOCKED,
          "bounds of 1 to 5",
          () -> pools().scale(pool, ScaleOptions.builder().min(6).build()));

      assertThat(pools().scale(pool, ScaleOptions.builder().max(1).build()).removedNodes())
          .hasSize(1);
      assertThat(summary().size()).isEqualTo(Size.of(1));
      assertInService(1);
    }

    @Test
    void removesTheEmptyNodeRatherThanTheBusyOne() {
      given(Size.of(2));
      if (refused(Capability.SCALE, Change.scale(pool, 1))) {
        return;
      }
      String busy = names().get(1);
      deploy(workload().putNodeSelector("kubernetes.io/hostname", busy));

      assertThat(pools().scale(pool, 1).evictedPods()).isEmpty();
      assertThat(names()).containsExactly(busy);
    }

    @Test
    void drainsAndRemovesExactlyTheNamedNode() {
      given(Size.of(1));
      List<String> first = names();
      if (refused(Capability.SCALE, Change.removeNodes(pool, first))) {
        return;
      }
      Workload web = deploy(workload().replicas(2));
      workloads().protect(DisruptionBudget.maxUnavailable(web, Amount.of(1)));
      pools().scale(pool, 2);

      Result result = pools().removeNodes(pool, first);

      assertThat(result.removedNodes()).isEqualTo(first);
      assertThat(result.evictedPods()).hasSize(2);
      assertThat(workloads().readyReplicas(web)).isPositive();
      assertThat(cluster().nodes(NodeSelection.named(first))).isEmpty();
      assertInService(1);
      assertThat(pools().removeNodes(pool, first).changed()).isFalse();
    }

    @Test
    void refusesAPlanThatSomebodyElsesChangeHasOvertaken() {
      given(Size.of(1));
      if (refused(Capability.SCALE, Change.scale(pool, 0))) {
        return;
      }
      Plan plan = pools().plan(Change.scale(pool, 0));
      pools().scale(pool, 2);
      assertRefused(Code.STALE_PLAN, "from 1 to 2", () -> pools().apply(plan));
    }
  }

  @Nested
  final class Update {
    @Test
    void setsAndRemovesLabelsAndTaintsOnRunningAndLaterNodes() {
      provision(
          options(Size.of(1))
              .putLabel("old", "x")
              .putLabel("kept", "y")
              .addTaint(Taint.parse("old:NoSchedule"))
              .build());
      UpdateOptions update =
          UpdateOptions.builder()
              .putLabel("new", "007")
              .addRemovedLabel("old")
              .addTaint(TAINT)
              .addRemovedTaint("old")
              .build();
      if (refused(Capability.UPDATE, Change.update(pool, update))) {
        return;
      }
      pools().update(pool, update);
      if (pools().capabilities().contains(Capability.SCALE)) {
        pools().scale(pool, 2);
      }

      assertThat(summary().taints()).containsExactly(TAINT);
      for (ClusterNode node : nodes()) {
        assertThat(node.labels())
            .containsEntry("new", "007")
            .containsEntry("kept", "y")
            .doesNotContainKey("old");
        assertThat(node.taints()).contains(TAINT).extracting(Taint::key).doesNotContain("old");
      }
      assertThat(pools().update(pool, update).changed()).isFalse();
    }

    @Test
    void drainsBeforeAddingANoExecuteTaint() {
      given(Size.of(1));
      UpdateOptions update =
          UpdateOptions.builder().addTaint(Taint.parse("quarantine:NoExecute")).build();
      if (refused(Capability.UPDATE, Change.update(pool, update))) {
        return;
      }
      deploy(workload());
      assertThat(pools().update(pool, update).evictedPods()).hasSize(1);
      assertInService(1);
    }

    @Test
    void replacesTheNodesThatANewSpecOutdates() {
      given(Size.of(1));
      assertRolls(Capability.UPDATE_SPEC, Change.updateSpec(pool, otherSpec()), names());
    }
  }

  @Nested
  final class Upgrade {
    @Test
    void replacesEveryNodeWithinTheBudget() {
      given(Size.of(2));
      if (assertRolls(Capability.UPGRADE, upgradeTo(upgradeVersion()), names())) {
        assertThat(nodes())
            .extracting(ClusterNode::kubeletVersion)
            .allMatch(version -> version.startsWith("v" + upgradeVersion() + "."));
        assertThat(pools().apply(upgradeTo(upgradeVersion())).changed()).isFalse();
      }
    }

    @Test
    void refusesSkewAndDowngrades() {
      given(Size.of(1));
      if (refused(Capability.UPGRADE, upgradeTo(upgradeVersion()))) {
        return;
      }
      int minor = KubernetesVersion.parse(upgradeVersion()).minor();
      assertRefused(
          Code.BLOCKED,
          "newer than the control plane",
          () -> pools().apply(upgradeTo("1." + (minor + 1))));
      assertRefused(
          Code.BLOCKED, "allowDowngrade", () -> pools().apply(upgradeTo("1." + (minor - 2))));
    }
  }

  @Nested
  final class Replace {
    @Test
    void replacesEveryNode() {
      given(Size.of(2));
      assertRolls(Capability.REPLACE, Change.replace(pool), names());
    }

    @Test
    void replacesOnlyTheNamedNode() {
      given(Size.of(2));
      List<String> named = names().subList(0, 1);
      assertRolls(Capability.REPLACE, Change.replace(pool, named), named);
    }

    @Test
    void refusesAnotherPoolsNode() {
      given(Size.of(1));
      NodepoolOptions<S> other =
          NodepoolOptions.builder(pool + "-b", spec()).size(Size.of(1)).build();
      created.add(other.name());
      provision(other);
      Change<S> change = Change.replace(pool, List.of(pools().nodes(other.name()).get(0).name()));
      if (!refused(Capability.REPLACE, change)) {
        assertRefused(Code.INVALID_ARGUMENT, "does not own", () -> pools().apply(change));
      }
    }
  }

  @Nested
  final class Drain {
    @Test
    void emptiesAndCordonsUntilItIsUndone() {
      given(Size.of(2));
      Workload web = deploy(workload().replicas(2));

      Result result = pools().drain(pool, DrainOptions.defaults());

      assertThat(result.evictedPods()).hasSize(2);
      assertThat(result.cordonedNodes()).containsExactlyInAnyOrderElementsOf(names());
      assertThat(workloads().pods(web)).isEmpty();
      pools().uncordon(pool);
      assertInService(2);
    }

    @Test
    void keepsASecondCallerOut() {
      given(Size.of(1));
      List<Throwable> rivals = new ArrayList<>();
      ProgressListener rival =
          event -> {
            if (event.kind() == ProgressEvent.Kind.NODE_CORDONED) {
              rivals.add(catchThrowable(() -> pools().uncordon(pool)));
            }
          };
      pools()
          .apply(
              Change.drain(pool, DrainOptions.defaults()),
              RunOptions.builder().listener(rival).build());

      assertThat(rivals)
          .singleElement()
          .isInstanceOfSatisfying(
              NodepoolException.class, busy -> assertThat(busy.code()).isEqualTo(Code.BUSY));
      assertThat(rivals.get(0))
          .hasMessageContaining("drain pool " + pool)
          .hasMessageContaining("pid " + ProcessHandle.current().pid());
    }
  }

  @Nested
  final class Delete {
    @Test
    void drainsFirstAndSucceedsAgain() {
      given(Size.of(2));
      if (refused(Capability.DELETE, Change.delete(pool))) {
        return;
      }
      List<String> names = names();
      deploy(workload().replicas(2));

      assertThat(pools().delete(pool).evictedPods()).hasSize(2);
      assertThat(pools().find(pool)).isEmpty();
      assertThat(cluster().nodes(NodeSelection.named(names))).isEmpty();
      assertThat(pools().delete(pool).changed()).isFalse();
    }

    @Test
    void isRefusedByABudgetThatCanNeverAllowItAndCannotDetach() {
      given(Size.of(1));
      if (refused(Capability.DELETE, Change.delete(pool))) {
        return;
      }
      assertRefused(
          Code.UNSUPPORTED,
          "Cannot detach",
          () -> pools().apply(Change.delete(pool), RunOptions.builder().detach(true).build()));
      Workload web = deploy(workload());
      workloads().protect(DisruptionBudget.minAvailable(web, Amount.of(1)));

      assertRefused(
          Code.BLOCKED,
          "pod " + workloads().pods(web).get(0).id() + ", budget " + web.id(),
          () -> pools().delete(pool));
      assertThat(workloads().readyReplicas(web)).isEqualTo(1);
    }
  }

  private NodepoolOptions.Builder<S> options(Size size) {
    created.add(pool);
    return NodepoolOptions.builder(pool, spec()).size(size).putLabel(LABEL, pool);
  }

  private NodepoolOptions<S> given(Size size) {
    NodepoolOptions<S> options = options(size).build();
    provision(options);
    return options;
  }

  private String upgradeVersion() {
    return cluster().kubernetesMinorVersion();
  }

  private Change<S> upgradeTo(String version) {
    return Change.upgrade(pool, UpgradeOptions.builder().kubernetesVersion(version).build());
  }

  private Workload.Builder workload() {
    Workload.Builder workload = Workload.builder(pool).putNodeSelector(LABEL, pool);
    nodes().get(0).taints().forEach(taint -> workload.addToleratedTaint(taint.key()));
    return workload;
  }

  private Workload deploy(Workload.Builder unfinished) {
    Workload workload = unfinished.build();
    deployed.add(workload);
    workloads().deploy(workload);
    return workload;
  }

  private Summary summary() {
    return pools().get(pool);
  }

  private List<String> names() {
    return pools().nodes(pool).stream().map(PoolNode::name).toList();
  }

  private List<ClusterNode> nodes() {
    return nodesOf(pool);
  }

  /** A pool's Nodes as the cluster has them, not as the driver reports them. */
  private List<ClusterNode> nodesOf(String name) {
    List<String> names =
        pools().find(name).isPresent()
            ? pools().nodes(name).stream().map(PoolNode::name).toList()
            : List.of();
    return names.isEmpty() ? List.of() : cluster().nodes(NodeSelection.named(names));
  }

  private void assertInService(int count) {
    assertThat(names()).hasSize(count);
    assertThat(nodes()).hasSize(count);
    for (ClusterNode node : nodes()) {
      assertThat(node.ready() && !node.cordoned()).as("%s is in service", node.name()).isTrue();
      assertThat(node.annotations().keySet()).noneMatch(key -> key.startsWith(Marks.PREFIX));
      assertThat(node.taints()).noneMatch(taint -> taint.key().startsWith(Marks.PREFIX));
    }
  }

  /** Returns whether the backend could do it. */
  private boolean assertRolls(Capability needed, Change<S> change, List<String> going) {
    if (refused(needed, change)) {
      return false;
    }
    List<String> staying = names().stream().filter(name -> !going.contains(name)).toList();
    int size = names().size();
    Workload web = deploy(workload().replicas(2 * size));
    // With one node and no surge there is nowhere for a guarded pod to go.
    if (size > 1) {
      workloads().protect(DisruptionBudget.maxUnavailable(web, Amount.of(1)));
    }
    List<Integer> readyAtEachEviction = new ArrayList<>();
    ProgressListener watcher =
        event -> {
          if (size > 1 && event.kind() == ProgressEvent.Kind.POD_EVICTED) {
            readyAtEachEviction.add(workloads().readyReplicas(web));
          }
        };
    Plan plan = pools().plan(change);
    if (!plan.isDelegated()) {
      RolloutOptions brisk =
          RolloutOptions.builder().healthInterval(Duration.ofMillis(100)).build();
      plan = pools().plan(change.withRollout(brisk));
    }
    // Only a new version can be installed on machines that stay.
    boolean inPlace = needed == Capability.UPGRADE && plan.removedNodes().isEmpty();
    List<String> removed = inPlace ? List.of() : going;
    assertThat(plan.drainedNodes()).containsExactlyInAnyOrderElementsOf(going);
    assertThat(plan.removedNodes()).containsExactlyInAnyOrderElementsOf(removed);
    Result result = pools().apply(plan, RunOptions.builder().listener(watcher).build());

    assertThat(result.removedNodes()).containsExactlyInAnyOrderElementsOf(removed);
    List<String> moved = plan.movedPods().stream().map(Plan.PodMove::pod).toList();
    if (plan.isDelegated()) {
      assertThat(workloads().pods(web)).noneMatch(pod -> moved.contains(pod.id()));
    } else {
      assertThat(result.evictedPods()).containsAll(moved);
    }
    assertThat(readyAtEachEviction).allMatch(ready -> ready >= 2 * size - 1);
    assertThat(names()).containsAll(inPlace ? going : staying).noneMatch(removed::contains);
    assertThat(summary().status()).isEqualTo(Summary.Status.READY);
    assertInService(size);
    return true;
  }

  /** Returns whether the backend lacks the capability, having checked that it then refuses. */
  private boolean refused(Capability needed, Change<S> change) {
    boolean lacking = !pools().capabilities().contains(needed);
    if (lacking) {
      assertRefused(Code.UNSUPPORTED, needed.name(), () -> pools().apply(change));
    }
    return lacking;
  }

  private void assertRefused(Code code, String message, ThrowingCallable call) {
    assertRefused(pool, code, message, call);
  }

  /** Checks the code and the message of a failure, and that it left the named pool as it was. */
  final void assertRefused(String name, Code code, String message, ThrowingCallable call) {
    Optional<Summary> summaryBefore = pools().find(name);
    List<ClusterNode> nodesBefore = nodesOf(name);
    assertThatThrownBy(call)
        .hasMessageContaining(message)
        .isInstanceOfSatisfying(
            NodepoolException.class,
            refusal -> {
              assertThat(refusal.code()).isEqualTo(code);
              assertThat(refusal.effect()).isEqualTo(NodepoolException.Effect.NOTHING_CHANGED);
            });
    assertThat(pools().find(name)).isEqualTo(summaryBefore);
    assertThat(nodesOf(name)).isEqualTo(nodesBefore);
  }
}
