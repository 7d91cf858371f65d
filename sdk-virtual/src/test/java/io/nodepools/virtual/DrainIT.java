package io.nodepools.virtual;

import static java.util.stream.Collectors.toCollection;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Amount;
import io.nodepools.Blocker;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Nodepools;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.RunOptions;
import io.nodepools.Taint;
import io.nodepools.UncordonScope;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.EvictionReply;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.NodeEdit;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.WorkloadPod;
import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DrainIT extends OnAControlPlane {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE =
      new LocalControlPlaneExtension(LocalControlPlane.builder().auditLog());

  @ParameterizedTest
  @MethodSource("io.nodepools.virtual.DrainScenario#table")
  void drainsAsTheFakeDoes(DrainScenario scenario) {
    assertThat(scenario.runOn(cluster, pools, workloads)).isEqualTo(scenario.outcome());
  }

  @Test
  void namesThePodAndGivesTheServersReasonAndLeavesNoThread() {
    pools.create(pool("web", 1));
    Workload shop = deploy(workload("web").namespace("shop").kind(Workload.Kind.STATEFUL_SET));
    workloads.protect(DisruptionBudget.minAvailable(shop, Amount.of(1)));
    List<String> events = new ArrayList<>();
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    Change<VirtualSpec> drain =
        Change.drain("web", DrainOptions.builder().timeout(Duration.ofSeconds(2)).build());

    NodepoolException failure =
        failure(
            Code.TIMEOUT,
            () ->
                pools.apply(
                    drain,
                    RunOptions.builder().listener(event -> events.add(event.message())).build()));

    String blocked = "node web-0, pod shop/web-0, budget shop/web: Cannot evict pod";
    assertThat(failure)
        .hasMessageContainingAll(blocked, "needs 1 healthy pods and has 1", "Left cordoned: web-0");
    assertThat(events).anyMatch(event -> event.contains(blocked));
    assertThat(Thread.getAllStackTraces().keySet())
        .filteredOn(thread -> !before.contains(thread))
        .extracting(Thread::getName)
        .noneMatch(name -> name.startsWith("nodepools-") && !name.equals("nodepools-kubelet"));
  }

  @Test
  void stopsWhenInterruptedAndReleasesItsLock() {
    pools.create(pool("web", 2));
    workloads.protect(DisruptionBudget.minAvailable(deploy(workload("shop")), Amount.of(1)));
    ProgressListener interrupter =
        event -> {
          if (event.kind() == ProgressEvent.Kind.POD_BLOCKED) {
            Thread.currentThread().interrupt();
          }
        };

    failure(
        Code.INTERRUPTED,
        () ->
            pools.apply(
                Change.drain("web", DrainOptions.defaults()),
                RunOptions.builder().listener(interrupter).build()));

    assertThat(Thread.interrupted()).isTrue();
    assertThat(pools.uncordon("web").changed()).isTrue();
    assertThat(nodesOf("web")).noneMatch(ClusterNode::cordoned);
  }

  @Test
  void failsAtOnceWhenASecondBudgetAppearsInMidDrain() {
    pools.create(pool("web", 1));
    Workload shop = deploy(workload("shop"));
    workloads.protect(DisruptionBudget.minAvailable(shop, Amount.of(1)));
    ProgressListener meddler =
        event -> {
          if (event
              .blocker()
              .filter(blocker -> blocker.kind() == Blocker.Kind.BUDGET)
              .isPresent()) {
            workloads.protect(DisruptionBudget.minAvailable(shop, Amount.of(1)).named("second"));
          }
        };

    NodepoolException failure =
        failure(
            Code.BLOCKED,
            () ->
                pools.apply(
                    Change.drain("web", DrainOptions.defaults()),
                    RunOptions.builder().listener(meddler).build()));

    assertThat(failure.blockers())
        .extracting(Blocker::kind)
        .containsExactly(Blocker.Kind.MULTIPLE_BUDGETS);
  }

  @Test
  void neitherEvictsNorEditsALaterObjectOfTheSameName() {
    pools.create(pool("web", 1));
    Workload db = deploy(workload("db").kind(Workload.Kind.STATEFUL_SET));
    ClusterPod pod = firstPodOf(db);
    ClusterNode node = nodesOf("web").get(0);
    String earlier = UUID.randomUUID().toString();

    EvictionReply reply =
        ClusterPort.of(cluster)
            .evict(call, pod.toBuilder().uid(earlier).build(), OptionalLong.empty());
    cluster
        .access()
        .edit(
            call, node.toBuilder().uid(earlier).build(), NodeEdit.builder().cordoned(true).build());

    assertThat(reply.kind()).isEqualTo(EvictionReply.Kind.TRY_AGAIN);
    assertThat(workloads.pods(db)).hasSize(1);
    assertThat(firstPodOf(db)).isEqualTo(pod);
    assertThat(nodesOf("web")).containsExactly(node);
  }

  @Test
  void drainsManyNodesThroughOneWatchAndLeavesOtherNodesPodsAlone() {
    pools.create(pool("web", 20));
    pools.create(pool("other", 1));
    Workload web =
        deploy(workload("web").replicas(40).putNodeSelector(VirtualSpec.POOL_LABEL, "web"));
    Workload other = deploy(workload("other").putNodeSelector(VirtualSpec.POOL_LABEL, "other"));
    List<WorkloadPod> untouched = workloads.pods(other);

    assertThat(
            cluster.drain(namesOf("web"), DrainOptions.builder().parallel(8).build()).evictedPods())
        .hasSize(40);

    assertThat(workloads.pods(web)).isEmpty();
    assertThat(workloads.pods(other)).isEqualTo(untouched);
  }

  @Test
  void theAuditLogShowsThatPlansWriteNothing() throws IOException {
    pools.create(pool("web", 3));
    workloads.protect(
        DisruptionBudget.minAvailable(deploy(workload("shop").replicas(3)), Amount.of(3)));
    plane.kubectl(
        "create", "clusterrolebinding", "planner", "--clusterrole=cluster-admin", "--user=planner");
    List<Change<VirtualSpec>> changes =
        List.of(
            Change.create(pool("new", 30)),
            Change.scale("web", 5),
            Change.scale("web", 1),
            Change.removeNodes("web", List.of("web-1")),
            Change.update(
                "web", UpdateOptions.builder().addTaint(Taint.parse("a:NoExecute")).build()),
            Change.updateSpec("web", VirtualSpec.builder().cpu(2).build()),
            Change.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.34").build()),
            Change.replace("web"),
            Change.replace("web", List.of("web-0")),
            Change.drain("web", DrainOptions.defaults()),
            Change.uncordon("web", UncordonScope.ALL),
            Change.delete("web"));
    cluster.access().edit(call, nodesOf("web").get(0), NodeEdit.builder().cordoned(true).build());

    try (KubeCluster planner = KubeCluster.fromKubeconfig(plane.kubeconfigFor("planner"));
        Nodepools<VirtualSpec> planned = VirtualNodepools.builder(planner).build()) {
      changes.forEach(
          change -> assertThat(planned.plan(change).steps()).as(change.toString()).isNotEmpty());
      assertThat(
              planner
                  .planDrain(
                      NodeSelection.named(List.of("web-0", "web-1", "web-2")),
                      DrainOptions.defaults())
                  .blockers())
          .hasSize(3);
      assertThat(verbsOf("planner")).containsExactly("get", "list");

      planned.uncordon("web");
      assertThat(verbsOf("planner")).as("a real change does show").contains("create", "delete");
    }
  }

  private Set<String> verbsOf(String user) throws IOException {
    try (Stream<String> lines = Files.lines(plane.auditLog())) {
      return lines
          .filter(line -> line.contains("\"username\":\"" + user + "\""))
          .map(line -> line.replaceAll(".*\"verb\":\"(\\w+)\".*", "$1"))
          .collect(toCollection(TreeSet::new));
    }
  }
}
