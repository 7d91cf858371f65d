package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static io.nodepools.custom.FakeSite.web;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.Taint;
import io.nodepools.custom.internal.run.Playbook;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.testkit.Fault;
import io.nodepools.testkit.Write;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReconcileTest extends OnFakeMachines {
  @Test
  void aPlanWritesNothingAndARepeatStartsNoPlaybook() {
    Plan plan = cluster.plan(spec("w1").build());

    assertThat(plan.steps())
        .containsExactly("Install Kubernetes 1.33.7 with Kubespray 2.30 on cp1, w1");
    assertThat(machines.runs).isEmpty();
    assertThat(cluster.status()).isEmpty();
    assertThat(cluster.apply(plan).changed()).isTrue();
    assertThat(site.node("w1").labels()).containsEntry("tier", "web");

    machines.forgetRuns();
    for (String spelling : List.of("1.33.7", "v1.33.7", "1.33")) {
      assertThat(cluster.reconcile(spec("w1").kubernetesVersion(spelling).build()).changed())
          .isFalse();
    }
    assertThat(machines.runs).isEmpty();
  }

  @Test
  void removesThenAddsThenAppendsThenUpgrades() {
    site.given(spec("w1", "w2"));
    site.deployOn("w1");
    site.deployOn("w2");
    Plan plan =
        cluster.plan(
            spec("w2", "w3").controlPlane(List.of("cp2", "cp1")).kubernetesVersion("1.34").build());

    assertThat(plan.removedNodes()).containsExactly("w1");
    assertThat(plan.drainedNodes()).containsExactlyInAnyOrder("w1", "w2", "w3", "cp1", "cp2");
    assertThat(plan.movedPods()).extracting(Plan.PodMove::node).containsExactly("w1", "w2");
    Result result = cluster.apply(plan);

    assertThat(machines.titles())
        .containsExactly(
            "remove w1",
            "join w3",
            "extend the control plane to cp2",
            "upgrade the control plane on cp1, cp2",
            "upgrade w2",
            "upgrade w3");
    assertThat(machines.log).contains("install w3 1.33.7", "install cp2 1.33.7");
    assertThat(machines.undrained).isEmpty();
    assertThat(result.removedNodes()).containsExactly("w1");
    assertThat(result.evictedPods()).hasSize(2);
    assertThat(site.allNodes())
        .hasSize(4)
        .allMatch(node -> node.kubeletVersion().equals("v1.34.3") && !node.cordoned());
    assertThat(cluster.apply(plan).changed()).isFalse();
  }

  @Test
  void addingOrRemovingWorkersChangesOnlyThose() {
    site.given(spec("w1", "w2", "w3", "w4"));
    site.nodes.clearHistory();

    cluster.reconcile(spec("w1", "w2", "w5", "w6").build());

    assertThat(machines.log)
        .containsExactly("wipe w3", "wipe w4", "install w5 1.33.7", "install w6 1.33.7");
    assertThat(site.nodes.history())
        .extracting(Write::subject)
        .containsOnly("w3", "w4", "w5", "w6");
    assertThat(machines.changes().get(0).inventory().machines())
        .extracting(Machine::name)
        .containsExactly("cp1", "w3", "w4");
    assertThat(machines.changes().get(1).playbooks())
        .containsExactly(Playbook.onAll("playbooks/facts.yml"), Playbook.onTargets("scale.yml"));
  }

  @Test
  void aDeadWorkerIsRemovedOnlyByForceAndInARunOfItsOwn() {
    site.given(spec("w1", "w2", "w3"));
    site.deployOn("w2");
    machines.dead.add("w2");
    site.nodes.breakNode("w2");

    NodepoolException refusal =
        failure(
            Code.BLOCKED,
            "node w2: it is unreachable",
            () -> cluster.reconcile(spec("w1").build()));
    assertThat(refusal.effect()).isEqualTo(NodepoolException.Effect.NOTHING_CHANGED);
    Result result =
        site.reconcile(spec("w1"), DeadMachines.builder().forcedRemovals(List.of("w2", "w3")));

    assertThat(machines.log).containsExactly("abandon w2", "wipe w3");
    assertThat(machines.changes().get(0).extraVariables())
        .containsEntry("node", "w2")
        .containsEntry("allow_ungraceful_removal", true);
    assertThat(machines.changes().get(1).extraVariables())
        .containsOnlyKeys("node", "skip_confirmation");
    assertThat(result.warnings())
        .anyMatch(warning -> warning.startsWith("w2 could not be cleaned"));
    assertThat(site.status("w2").state()).isEqualTo(MachineStatus.State.NOT_CLEANED);
    assertThat(site.status("w3").state()).isEqualTo(MachineStatus.State.SPARE);

    machines.dead.clear();
    failure(
        Code.CONFLICT,
        "node w2: it already holds a node",
        () -> cluster.reconcile(spec("w1", "w2").build()));
    assertThat(site.status("w2").state()).isEqualTo(MachineStatus.State.NOT_CLEANED);
  }

  @Test
  void aDeadWorkerBlocksOtherRunsUntilItIsSkipped() {
    site.given(spec("w1", "w2"));
    machines.dead.add("w1");
    site.nodes.breakNode("w1");

    assertThat(
            failure(
                Code.BLOCKED,
                "node w1: it is unreachable",
                () -> cluster.reconcile(spec("w1", "w2", "w4").build())))
        .hasMessageContaining("forcedRemovals")
        .hasMessageContaining("skippedWorkers");
    Result result =
        site.reconcile(
            spec("w1", "w2", "w4").kubernetesVersion("1.34.3"),
            DeadMachines.builder().addSkippedWorker("w1"));

    assertThat(machines.log)
        .containsExactly(
            "install w4 1.33.7", "upgrade cp1 1.34.3", "upgrade w2 1.34.3", "upgrade w4 1.34.3");
    assertThat(machines.changes())
        .noneMatch(run -> run.extraVariables().containsKey("ignore_assert_errors"));
    assertThat(result.warnings()).contains("w1 will stay outdated, being skipped");
    assertThat(site.status().phase()).isEqualTo(ClusterStatus.Phase.UPGRADING);
  }

  @Test
  void aRenamedMachineLeavesBeforeItJoins() {
    site.given(spec("w1"));

    cluster.reconcile(
        FakeSite.changing(
                spec(),
                "w1",
                machine ->
                    Machine.builder("renamed").publicAddress(machine.build().publicAddress()))
            .toBuilder()
            .pools(List.of(web("renamed").build()))
            .build());

    assertThat(machines.log).containsExactly("wipe w1", "install renamed 1.33.7");
  }

  @Test
  void keepsTheControlPlanesOrderAndRemovesOnlyItsLaterMachines() {
    site.given(spec().controlPlane(List.of("cp3", "cp5", "cp4")));

    cluster.reconcile(spec().controlPlane(List.of("cp1", "cp2", "cp3", "cp4", "cp5")).build());

    assertThat(FakeMachines.controlPlaneOf(machines.changes().get(0)))
        .containsExactly("cp3", "cp5", "cp4", "cp1", "cp2");
    assertThat(machines.changes().get(0).playbooks())
        .containsExactly(Playbook.onAll("cluster.yml"), Playbook.RESTART_PROXIES);
    assertThat(site.status().spec().etcd()).containsExactly("cp3", "cp5", "cp4");
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "cp3 is the first control-plane machine",
        () -> cluster.reconcile(spec().controlPlane(List.of("cp4", "cp5")).build()));
    site.assertRefused(
        Code.UNSUPPORTED,
        "cp5 is an etcd member",
        () -> cluster.reconcile(spec().controlPlane(List.of("cp3", "cp4")).build()));
    cluster.reconcile(spec().controlPlane(List.of("cp2", "cp3", "cp4", "cp5")).build());
    assertThat(machines.log).containsExactly("wipe cp1");
  }

  @Test
  void newAccessIsRecordedWithoutAPlaybook() {
    site.given(spec("w1"));

    cluster.reconcile(
        FakeSite.changing(
            spec("w1"), "w1", machine -> machine.ssh(SshAccess.builder().port(2222).build())));

    assertThat(machines.runs).isEmpty();
    assertThat(site.status().spec().machines().get(0).ssh().port()).isEqualTo(2222);
  }

  @Test
  void removesItsOwnLabelsAndTaintsAndLeavesOthers() {
    site.given(
        spec()
            .pools(
                List.of(
                    web("w1")
                        .putLabel("old", "x")
                        .addTaint(Taint.parse("old:NoSchedule"))
                        .build())));
    site.deployOn("cp1");

    cluster.reconcile(spec("w1").build());

    assertThat(site.node("w1").labels()).containsOnlyKeys("tier", "kubernetes.io/hostname");
    assertThat(site.node("w1").taints()).isEmpty();
    assertThat(site.state().orElseThrow().member("w1").dropped()).isEqualTo(Member.NOTHING_DROPPED);
    assertThat(machines.runs).isEmpty();
  }

  @Test
  void drainsBeforeANoExecuteTaintAndKeepsACordonThatWasThere() {
    site.given(spec("w1", "w2"));
    site.deployOn("w1");
    site.nodes.cordonByHand("w2");
    Taint taint = Taint.parse("quarantine:NoExecute");

    Result result =
        cluster.reconcile(spec().pools(List.of(web("w1", "w2").addTaint(taint).build())).build());

    assertThat(result.evictedPods()).hasSize(1);
    assertThat(site.allNodes())
        .filteredOn(node -> node.taints().contains(taint))
        .extracting(ClusterNode::name, ClusterNode::cordoned)
        .containsExactly(tuple("w1", false), tuple("w2", true));
  }

  @Test
  void exitCodeZeroIsNoProof() {
    site.given(spec("w1"));
    machines.idle.addAll(List.of("w1", "w2"));

    failure(Code.TIMEOUT, "w2 has no Node", () -> cluster.reconcile(spec("w1", "w2").build()));
    assertThat(site.status("w2").state()).isEqualTo(MachineStatus.State.JOINING);
    machines.idle.remove("w2");
    failure(
        Code.TIMEOUT,
        "w1 runs \"v1.33.7\" rather than 1.34.3",
        () -> cluster.reconcile(spec("w1", "w2").kubernetesVersion("1.34").build()));
    failure(
        Code.TIMEOUT,
        "w1 still has a Node",
        () -> cluster.reconcile(spec("w2").kubernetesVersion("1.34").build()));
    failure(Code.TIMEOUT, "w1 is still a ready Node", () -> cluster.terminate("prod"));
    assertThat(cluster.status()).isPresent();
  }

  @Test
  void aFailedInstallationIsRepeatedWithTheSameCredentialsAndWithoutTheBadWorker() {
    machines.failing.put("w2", "no systemd");
    failure(Code.BACKEND_FAILURE, "no systemd", () -> cluster.reconcile(spec("w1", "w2").build()));
    failure(Code.CONFLICT, "not fully installed", cluster::nodepools);
    failure(
        Code.UNSUPPORTED,
        "podCidr",
        () -> cluster.reconcile(spec("w1").podCidr("10.1.0.0/16").build()));

    cluster.reconcile(spec("w1").build());

    assertThat(machines.changes().get(1).credentials())
        .containsKey("kube_encrypt_token.creds")
        .isEqualTo(machines.changes().get(0).credentials());
    assertThat(site.status().phase()).isEqualTo(ClusterStatus.Phase.PROVISIONED);
    assertThat(site.status("w2").state()).isEqualTo(MachineStatus.State.NOT_CLEANED);
  }

  @Test
  void aPlanIsRefusedOnceSomebodyElseHasChangedTheCluster(@TempDir Path elsewhere) {
    site.given(spec("w1"));
    Plan plan = cluster.plan(spec("w1", "w2").build());
    cluster.nodepools().scale("web", 3);

    site.assertRefused(Code.STALE_PLAN, "somebody else", () -> cluster.apply(plan));
    failure(
        Code.INVALID_ARGUMENT,
        "was not made for",
        () -> new FakeSite(elsewhere).cluster.apply(plan));
    cluster.terminate("prod");
    site.assertRefused(Code.STALE_PLAN, "record is gone", () -> cluster.apply(plan));
  }

  @Test
  void statusGivesTheEndpointAndAKubeconfigThatRunsNoCommand() {
    site.given(
        spec("w1")
            .addMachine(FakeSite.machine("e1"))
            .etcd(List.of("e1"))
            .variables(Variables.none().with("api_token", "hunter2")));
    site.nodes.breakNode("w1");

    ClusterStatus status = site.status();

    assertThat(status.apiEndpoint()).contains(URI.create("https://127.0.0.11:6443"));
    assertThat(status.adminKubeconfig().orElseThrow())
        .contains("https://127.0.0.11:6443", "admin-token")
        .doesNotContain("unwanted");
    assertThat(status.toString()).doesNotContain("admin-token", "hunter2");
    assertThat(status.condition(ClusterCondition.Type.MACHINES_READY).problem())
        .contains("not ready: w1");
    site.nodes.inject(Fault.outage(Duration.ofHours(1)));
    assertThat(site.status().condition(ClusterCondition.Type.API_REACHABLE).holds()).isFalse();
  }

  @Test
  void terminateNeedsTheNameAndForceForTheDead() {
    site.given(spec("w1", "w2"));
    machines.dead.add("w2");

    site.assertRefused(
        Code.INVALID_ARGUMENT, "must be the cluster's name", () -> cluster.terminate("yes"));
    failure(Code.BLOCKED, "node w2", () -> cluster.terminate("prod"));
    Plan plan =
        cluster.planTermination("prod", DeadMachines.builder().addForcedRemoval("w2").build());
    assertThat(plan.removedNodes()).containsExactly("cp1", "w1", "w2");
    machines.failing.put("w1", "busy");
    failure(Code.BACKEND_FAILURE, "node w1", () -> cluster.apply(plan));
    site.assertRefused(
        Code.CONFLICT, "partly wiped", () -> cluster.reconcile(spec("w1", "w2").build()));
    machines.failing.clear();
    cluster.apply(plan);

    assertThat(machines.log).containsExactly("wipe cp1", "wipe w1");
    assertThat(cluster.status()).isEmpty();
    assertThat(cluster.terminate("prod").changed()).isFalse();
  }

  @Test
  void aStateOfALaterFormatIsLeftAlone() throws IOException {
    site.given(spec("w1"));
    Path file = Path.of(site.store.location(), "state.json");
    String later = Files.readString(file).replace("\"format\": 1", "\"format\": 2");
    Files.writeString(file, later);

    failure(
        Code.UNSUPPORTED,
        "state.json is of format 2",
        () -> cluster.reconcile(spec("w1", "w2").build()));
    failure(Code.UNSUPPORTED, "is of format 2", () -> cluster.terminate("prod"));
    failure(Code.UNSUPPORTED, "is of format 2", () -> cluster.forget("prod"));
    assertThat(machines.runs).isEmpty();
    assertThat(Files.readString(file)).isEqualTo(later);
  }

  @Test
  void aTerminationPlanDoesNotFitTheSameClusterInstalledAgain() {
    site.given(spec("w1"));
    Plan old = cluster.planTermination("prod", DeadMachines.none());
    cluster.terminate("prod");
    site.given(spec("w1"));

    site.assertRefused(Code.STALE_PLAN, "somebody else has changed", () -> cluster.apply(old));
  }

  @Test
  void adoptsOnlyAClusterThatIsWhatTheSpecSays() {
    site.given(spec("w1", "w2").kubernetesVersion("1.33.2"));
    cluster.forget("prod");

    failure(Code.CONFLICT, "adopt its cluster", () -> cluster.reconcile(spec("w1").build()));
    failure(Code.CONFLICT, "has no node w3", () -> cluster.adopt(spec("w1", "w3").build()));
    failure(
        Code.CONFLICT, "cp1 runs \"v1.33.2\", not 1.33.7", () -> cluster.adopt(spec("w1").build()));
    assertThat(cluster.status()).isEmpty();
    ClusterSpec spec = spec("w1").kubernetesVersion("1.33").build();
    assertThat(cluster.adopt(spec).warnings())
        .singleElement()
        .asString()
        .endsWith("left alone: w2");

    assertThat(machines.changes()).isEmpty();
    assertThat(cluster.plan(spec).steps()).isEmpty();
    assertThat(cluster.adopt(spec).changed()).isFalse();
    site.nodes.addNode("cp9", Map.of("node-role.kubernetes.io/control-plane", ""));
    cluster.forget("prod");
    failure(Code.CONFLICT, "control plane also has cp9", () -> cluster.adopt(spec));
  }
}
