package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.Change;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.UncordonScope;
import io.nodepools.UpgradeOptions;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.NodeGroup;
import io.nodepools.testkit.FakeCluster;
import io.nodepools.testkit.Fault;
import io.nodepools.testkit.Workload;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the contract leaves to a backend. */
class PoolsTest {
  private FakeSite site;
  private FakeMachines machines;
  private Nodepools<KubespraySpec> pools;

  @BeforeEach
  void install(@TempDir(factory = InMemory.class) Path directory) {
    site = new FakeSite(directory);
    machines = site.machines;
    site.given(spec("w1", "w2", "w3"));
    pools = site.cluster.nodepools();
  }

  @Test
  void scaleTakesFromAndReturnsToTheSparesAndPrefersUnusedOnes() {
    site.deployOn("w2");
    pools.removeNodes("web", List.of("w2"));
    pools.scale("web", 3);

    assertThat(machines.log).containsExactly("wipe w2", "install w4 1.33.7");
    assertThat(machines.undrained).isEmpty();
    assertThat(site.status("w2").state()).isEqualTo(MachineStatus.State.SPARE);
    assertThat(site.cluster.plan(site.status().spec()).steps()).isEmpty();
    site.assertRefused(Code.BLOCKED, "it can take 10 spares", () -> pools.scale("web", 14));
  }

  @Test
  void aRetryChoosesAnotherMachineThanOneThatFailedOrWasUnfit() {
    machines.failing.put("w4", "port 10250 is in use");
    machines.dead.add("w5");
    machines.occupied.add("w6");

    failure(Code.BACKEND_FAILURE, "node w4: port 10250", () -> pools.scale("web", 4));
    failure(Code.BLOCKED, "node w5: it is unreachable", () -> pools.scale("web", 4));
    failure(Code.CONFLICT, "node w6: it already holds a node", () -> pools.scale("web", 4));
    pools.scale("web", 4);

    assertThat(machines.log).containsExactly("install w7 1.33.7");
    assertThat(site.status("w4").problem()).contains("port 10250 is in use");
    assertThat(site.status().phase()).isEqualTo(ClusterStatus.Phase.PROVISIONED);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"all", "w*", "", "w", "W1", "w1,w2", "kube_node", "etcd", "cp1", "w1:w2", "!w1"})
  void removesNothingButAnExactRecordedName(String name) {
    site.assertRefused(Code.INVALID_ARGUMENT, name, () -> pools.removeNodes("web", List.of(name)));
    site.assertRefused(
        Code.INVALID_ARGUMENT, "at least one", () -> pools.removeNodes("web", List.of()));
  }

  @Test
  void deadWorkersNeedToBeNamed() {
    machines.dead.add("w1");
    site.nodes.breakNode("w1");

    failure(Code.BLOCKED, "node w1: it is unreachable", () -> pools.scale("web", 4));
    site.cluster.nodepools(DeadMachines.builder().addSkippedWorker("w1").build()).scale("web", 4);
    failure(Code.BLOCKED, "node w1: it is unreachable", () -> pools.scale("web", 3));
    site.cluster.nodepools(DeadMachines.builder().addForcedRemoval("w1").build()).scale("web", 3);

    assertThat(machines.log).containsExactly("install w4 1.33.7", "abandon w1");
  }

  @Test
  void aFailedRemovalIsFinishedAndNoSpareTakesItsPlace() {
    machines.failing.put("w3", "a mount is busy");
    failure(Code.BACKEND_FAILURE, "a mount is busy", () -> pools.scale("web", 2));
    assertThat(site.status("w3").state()).isEqualTo(MachineStatus.State.LEAVING);
    machines.failing.clear();

    pools.scale("web", 2);

    assertThat(machines.log).containsExactly("wipe w3");
  }

  @Test
  void newVariablesDrainAndReconfigureInPlace() {
    site.deployOn("w2");
    KubespraySpec spec =
        KubespraySpec.builder().variables(Variables.none().with("kubelet_max_pods", 50)).build();

    assertThat(pools.updateSpec("web", spec).removedNodes()).isEmpty();

    assertThat(machines.titles()).containsExactly("upgrade w1", "upgrade w2", "upgrade w3");
    assertThat(machines.undrained).isEmpty();
    assertThat(pools.updateSpec("web", spec).changed()).isFalse();
    site.assertRefused(
        Code.UNSUPPORTED,
        "finish one change first",
        () ->
            pools.updateSpec(
                "web", KubespraySpec.builder().machines(List.of("w1", "w2", "w9")).build()));
    site.assertRefused(
        Code.BLOCKED,
        "it can take 1 spare",
        () -> pools.updateSpec("web", spec.toBuilder().machines(List.of("w9")).build()));
  }

  @Test
  void refusesVersionsThatKubesprayCannotGiveAPool() {
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "downgrade",
        () ->
            pools.upgrade(
                "web",
                UpgradeOptions.builder().kubernetesVersion("1.32").allowDowngrade(true).build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "newer than the control plane",
        () -> pools.upgrade("web", UpgradeOptions.builder().kubernetesVersion("1.33.8").build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "cannot install Kubernetes 1.31",
        () ->
            pools.create(
                NodepoolOptions.builder(
                        "old", KubespraySpec.builder().kubernetesVersion("1.31").build())
                    .size(Size.of(1))
                    .build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "has no machine w77",
        () ->
            pools.create(
                NodepoolOptions.builder("new", KubespraySpec.builder().addMachine("w77").build())
                    .size(Size.of(1))
                    .build()));
  }

  @Test
  void theTestkitsFakeTakesTheBackend() {
    FakeCluster fake = FakeCluster.create();
    Nodepools<KubespraySpec> faked = fake.nodepools(KubesprayCluster.backend());
    faked.create(NodepoolOptions.builder("web", KubespraySpec.defaults()).size(Size.of(1)).build());
    Workload app = Workload.builder("app").build();
    fake.workloads().deploy(app);

    assertThat(fake.workloads().readyReplicas(app)).isEqualTo(1);
    failure(Code.UNSUPPORTED, "REPLACE", () -> faked.replace("web"));
  }

  @Test
  void poolsAndTheClusterShareOneLock() {
    List<NodepoolException> rivals = new ArrayList<>();
    machines.afterRun =
        () ->
            rivals.add(
                failure(
                    Code.BUSY,
                    "scale pool web to 4",
                    () -> site.cluster.reconcile(spec().build())));

    pools.scale("web", 4);

    assertThat(rivals).hasSize(1);
  }

  @Test
  void aFailedJoinIsNoLicenceToInstallOverAnotherMachineOfThatName() {
    machines.failing.put("w4", "no systemd");
    failure(Code.BACKEND_FAILURE, "no systemd", () -> pools.scale("web", 4));
    machines.failing.clear();
    ClusterSpec.Builder grown = spec("w1", "w2", "w3", "w4");

    failure(
        Code.CONFLICT,
        "node w4: it already holds a node",
        () ->
            site.cluster.reconcile(
                FakeSite.changing(grown, "w4", machine -> machine.publicAddress("127.0.0.250"))));
  }

  @Test
  void aJoinThatFailsWithTheApiServerGoneNamesItsHostAndBlocksNoTermination() {
    machines.failing.put("w4", "cannot reach the API server");
    machines.afterRun = () -> site.nodes.inject(Fault.outage(Duration.ofDays(30)));
    NodepoolException failure =
        catchThrowableOfType(NodepoolException.class, () -> pools.scale("web", 4));
    // The fake machines would need the API server to act on it.
    machines.idle.addAll(List.of("cp1", "w1", "w2", "w3", "w4"));

    site.cluster.terminate("prod");

    assertThat(machines.titles()).containsExactly("join w4", "wipe cp1, w1, w2, w3, w4");
    assertThat(failure).hasMessageContaining("node w4: cannot reach the API server");
  }

  @Test
  void aGroupDoesNotClaimToHaveDeletedAMachineThatAnotherHasTaken() {
    pools.create(
        NodepoolOptions.builder("batch", KubespraySpec.builder().addMachine("w3").build())
            .size(Size.of(0))
            .build());
    List<NodeGroup> groups = CloudProvider.of(pools, List.of("0:3:web", "0:1:batch")).nodeGroups();
    groups.get(0).deleteNodes(List.of("w3"));
    groups.get(1).increaseSize(1);

    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "does not own \"w3\"",
        () -> groups.get(0).deleteNodes(List.of("w2", "w3")));
  }

  @Test
  void aMachineThatWasPutBackAfterAFailedRemovalIsDrainedAgain() {
    machines.failing.put("w3", "a mount is busy");
    failure(Code.BACKEND_FAILURE, "a mount is busy", () -> pools.scale("web", 2));
    machines.failing.clear();
    site.nodes.uncordon(
        NodeSelection.named(List.of("w3")), UncordonScope.ALL, RunOptions.defaults());
    site.deployOn("w3");

    site.assertRefused(Code.BLOCKED, "node w3: its removal has begun", () -> pools.scale("web", 3));
    pools.removeNodes("web", List.of("w3"));
    pools.scale("web", 3);

    assertThat(machines.log).containsExactly("wipe w3", "install w4 1.33.7");
    assertThat(machines.undrained).isEmpty();
  }

  @Test
  void aRemovalThatIsRepeatedWithoutADrainIsFinished() {
    machines.failing.put("w3", "a mount is busy");
    Change<KubespraySpec> change = Change.scale("web", 2).withoutDrain();
    failure(Code.BACKEND_FAILURE, "a mount is busy", () -> pools.apply(change));
    machines.failing.clear();

    pools.apply(change);

    assertThat(machines.log).containsExactly("wipe w3");
  }
}
