package io.nodepools.custom;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Result;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.custom.fixtures.Ansible;
import io.nodepools.custom.fixtures.Lab;
import io.nodepools.custom.internal.SpecJson;
import io.nodepools.internal.Json;
import io.nodepools.internal.Threads;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.LocalControlPlaneExtension;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Real ansible-playbook processes, over real SSH, against a real API server. */
class LocalRunnerIT {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  private static Lab lab;

  @TempDir Path state;

  @BeforeAll
  static void startLab() {
    lab = Lab.on(PLANE.get());
  }

  @AfterAll
  static void closeLab() {
    if (lab != null) {
      lab.close();
    }
  }

  @Test
  void takesAClusterThroughItsLife() {
    String note = "{{ 6 * 7 }} {% raw %} 'single' \"double\"\nsecond line, größer";
    KubesprayCluster cluster = cluster("life");
    ClusterSpec spec =
        lab.spec()
            .machines(Stream.of("cp1", "cp0", "w1", "w2", "w3").map(lab::machine).toList())
            .controlPlane(List.of("cp1"))
            .addPool(
                WorkerPool.builder("web")
                    .addMachine("w1")
                    .putLabel("release", "1.10")
                    .variables(Variables.none().with("lab_note", note))
                    .build())
            .variables(Variables.none().with("registry_password", "hunter2-hunter2"))
            .build();
    List<String> events = new ArrayList<>();
    RunOptions listening =
        RunOptions.builder().listener(event -> events.add(event.message())).build();
    lab.takeLog();

    cluster.apply(cluster.plan(spec), listening);

    assertThat(lab.takeLog()).containsExactlyInAnyOrder("install cp1", "install w1");
    assertThat(events)
        .containsSubsequence("Play: Install the cluster", "Task: Install the node", "w1: changed");
    JsonObject kept =
        JsonParser.parseString(Lab.read(lab.home("w1").resolve("etc/note.json"))).getAsJsonObject();
    assertThat(Json.text(kept, "note")).isEqualTo(note);
    assertThat(Lab.read(state.resolve("life/state.json"))).contains(Json.text(kept, "token"));
    try (KubeCluster connection =
        KubeCluster.fromKubeconfigText(
            cluster.status().orElseThrow().adminKubeconfig().orElseThrow())) {
      assertThat(connection.nodes(NodeSelection.matching("release=1.10")))
          .extracting(ClusterNode::name)
          .containsExactly("w1");
    }
    events.clear();
    assertThat(cluster("life").reconcile(spec, ReconcileOptions.defaults(), listening).changed())
        .isFalse();
    assertThat(events).containsExactly("Done: reconcile cluster life");

    lab.fail("w2", "port 10250 is in use; password hunter2-hunter2");
    try (Nodepools<KubespraySpec> pools = cluster.nodepools()) {
      pools.create(
          NodepoolOptions.builder(
                  "batch", KubespraySpec.builder().machines(List.of("w2", "w3")).build())
              .size(Size.of(0))
              .build());
      NodepoolException failure =
          FakeSite.failure(
              Code.BACKEND_FAILURE,
              "node w2: task \"Join the node\" failed",
              () -> pools.apply(Change.scale("batch", 1), listening));
      assertThat(failure)
          .hasMessageContaining("port 10250 is in use")
          .hasMessageNotContaining("does not matter");
      assertThat(failure.getMessage() + events + cluster.status()).doesNotContain("hunter2");
      pools.scale("batch", 1);
    }
    assertThat(lab.takeLog()).containsExactly("install w2", "install w3");

    lab.stop("w3");
    ClusterSpec next =
        spec.toBuilder().controlPlane(List.of("cp0", "cp1")).kubernetesVersion("v1.34.3").build();
    Result result =
        cluster.reconcile(
            next,
            ReconcileOptions.builder()
                .deadMachines(DeadMachines.builder().addForcedRemoval("w3").build())
                .rollout(RolloutOptions.builder().healthPasses(1).build())
                .build(),
            listening);

    assertThat(result.removedNodes()).containsExactly("w3");
    List<String> log = lab.takeLog();
    assertThat(log)
        .containsSubsequence(
            "unregister w3", "install cp0", "crictl stop", "upgrade cp0", "upgrade w1")
        .doesNotContain("wipe w3");
    ClusterStatus status = cluster.status().orElseThrow();
    assertThat(status.spec().controlPlane()).containsExactly("cp1", "cp0");
    assertThat(status.conditions()).allMatch(ClusterCondition::holds);
    assertThat(status.machines())
        .filteredOn(machine -> machine.state() == MachineStatus.State.READY)
        .hasSize(3)
        .allMatch(machine -> machine.kubernetesVersion().equals(Optional.of("1.34.3")));

    assertThat(cluster.terminate("life").removedNodes())
        .containsExactlyInAnyOrder("cp1", "cp0", "w1");
    assertThat(lab.takeLog())
        .filteredOn(line -> line.startsWith("wipe"))
        .containsExactlyInAnyOrder("wipe cp1", "wipe cp0", "wipe w1");
    assertThat(cluster.status()).isEmpty();
  }

  @Test
  void checksHostKeysUserKeysAndAddressesAlsoBehindABastion() {
    Machine jump = lab.machine("jump");
    String strangeHostKey = Lab.read(Path.of(lab.refusedKey() + ".pub"));
    Bastion bastion =
        Bastion.builder(jump.publicAddress())
            .port(jump.ssh().port())
            .hostKey(jump.hostKey().orElseThrow())
            .build();
    Machine unknown = lab.machine("unknown");
    Function<String, Machine.Builder> withoutHostKey =
        name ->
            Machine.builder(name)
                .publicAddress(unknown.publicAddress())
                .ssh(unknown.ssh())
                .variables(unknown.variables());
    List<Machine> machines =
        List.of(
            jump,
            lab.machine("off"),
            lab.machine("locked", SshKey.inFile(lab.refusedKey())),
            lab.machine("impostor").toBuilder().hostKey(strangeHostKey).build(),
            withoutHostKey.apply("unknown").build(),
            withoutHostKey
                .apply("unchecked")
                .ssh(unknown.ssh().toBuilder().skipHostKeyCheck(true).build())
                .build(),
            behind(bastion, lab.machine("inner")),
            behind(bastion.toBuilder().hostKey(strangeHostKey).build(), lab.machine("misled")));
    lab.stop("off");

    Map<String, String> problems = cluster("probe").probe(machines, RunOptions.defaults());

    assertThat(problems).containsOnlyKeys("off", "locked", "impostor", "unknown", "misled");
    assertThat(problems.get("off")).contains("Connection refused");
    assertThat(problems.get("locked")).contains("Permission denied");
    assertThat(problems.get("impostor")).contains("Host key verification failed");
    assertThat(problems.get("unknown")).contains("Host key verification failed");
  }

  @Test
  void cancelEndsTheWholeProcessTreeAndAnotherCallerCarriesOn() throws Exception {
    ClusterSpec spec =
        lab.spec().addMachine(lab.machine("slow")).controlPlane(List.of("slow")).build();
    lab.hold("slow");
    FutureTask<NodepoolException> call =
        new FutureTask<>(
            () ->
                catchThrowableOfType(
                    NodepoolException.class, () -> cluster("cancel").reconcile(spec)));
    Thread caller = Threads.start("caller", call);
    Lab.await(
        "the playbook is on the machine",
        () -> lab.log().contains("install slow") || call.isDone());
    String run =
        "np-"
            + Json.text(
                Json.parseObject("the text", Lab.read(state.resolve("cancel/state.json"))),
                "running",
                "id");
    assertThat(processesOf(run))
        .anyMatch(line -> line.contains("ansible-playbook"))
        .anyMatch(line -> line.contains("ssh "));
    FakeSite.failure(
        Code.BUSY, "reconcile cluster cancel", () -> cluster("cancel").terminate("cancel"));

    caller.interrupt();

    assertThat(call.get().code()).isEqualTo(Code.INTERRUPTED);
    Lab.await("no process of the run is left", () -> processesOf(run).isEmpty());
    assertThat(Path.of(System.getProperty("java.io.tmpdir"), run)).doesNotExist();
    assertThat(cluster("cancel").status().orElseThrow().phase())
        .isEqualTo(ClusterStatus.Phase.PROVISIONING);
    lab.mend("slow");
    cluster("cancel").reconcile(spec);
    assertThat(cluster("cancel").status().orElseThrow().phase())
        .isEqualTo(ClusterStatus.Phase.PROVISIONED);
  }

  @Test
  void adoptsAMachineThatHasOnlyADnsName() throws IOException {
    ClusterSpec spec =
        lab.spec().addMachine(lab.named("192.0.2.7")).controlPlane(List.of("named")).build();
    Ansible.run(
        state,
        lab.checkout().resolveSibling("machine.sh").toString(),
        "install",
        "named",
        "1.33.7");
    Ansible.run(state, "/bin/chmod", "a+r", lab.home("named").resolve("etc/admin.conf").toString());
    Files.createDirectories(lab.home("named").resolve("etcd/member"));

    KubesprayCluster cluster = cluster("named");

    lab.reportAddress("named", "192.0.2.8");
    FakeSite.failure(
        Code.CONFLICT, "named has 192.0.2.7 but its Node 192.0.2.8", () -> cluster.adopt(spec));
    assertThat(cluster.status()).isEmpty();
    ClusterSpec insisting =
        FakeSite.changing(spec.toBuilder(), "named", named -> named.privateAddress("192.0.2.7"));
    assertThat(cluster.adopt(insisting).warnings())
        .anyMatch(warning -> warning.endsWith("named has 192.0.2.7 but its Node 192.0.2.8"));
    cluster.forget("named");

    lab.reportAddress("named", "192.0.2.7");
    assertThat(cluster.adopt(spec).warnings()).noneMatch(warning -> warning.contains("192.0.2"));
    assertThat(cluster.plan(spec).steps()).isEmpty();
    assertThat(cluster.status().orElseThrow().spec().machines().get(0).privateAddress())
        .contains("192.0.2.7");

    lab.takeLog();
    lab.answerAs("192.0.2.9");
    FakeSite.failure(
        Code.BLOCKED,
        "the machine at localhost does not have 192.0.2.7",
        () -> cluster.terminate("named"));
    assertThat(lab.takeLog()).isEmpty();
    assertThat(cluster.probe(insisting.machines(), RunOptions.defaults())).isEmpty();
    lab.answerAs("192.0.2.7");
    cluster.terminate("named");
    assertThat(lab.takeLog()).contains("wipe named");
  }

  @Test
  void adoptsARunningClusterAndRenewsCredentialsThatAreRefused() throws IOException {
    ClusterSpec spec =
        lab.spec().addMachine(lab.machine("running")).controlPlane(List.of("running")).build();
    Ansible.run(
        state,
        lab.checkout().resolveSibling("machine.sh").toString(),
        "install",
        "running",
        "1.33.7");
    Ansible.run(
        state, "/bin/chmod", "a+r", lab.home("running").resolve("etc/admin.conf").toString());

    FakeSite.failure(
        Code.CONFLICT, "already holds a node", () -> cluster("second").reconcile(spec));
    FakeSite.failure(
        Code.CONFLICT, "running has no etcd data", () -> cluster("second").adopt(spec));
    Files.createDirectories(lab.home("running").resolve("etcd/member"));
    assertThat(cluster("second").adopt(spec).changed()).isTrue();
    assertThat(cluster("second").plan(spec).steps()).isEmpty();

    Path record = state.resolve("second/state.json");
    JsonObject expired = Json.parseObject("the text", Lab.read(record));
    JsonObject kubeconfig =
        Json.parseObject("the text", Json.text(expired, "confidential", "kubeconfig"));
    Json.objects(kubeconfig, "users").get(0).add("user", Json.object("token", "expired"));
    Json.at(expired, "confidential").addProperty("kubeconfig", kubeconfig.toString());
    Files.writeString(record, expired.toString());
    FakeSite.failure(Code.UNAUTHENTICATED, "", () -> cluster("second").plan(spec));
    cluster("second").reconcile(spec);
    assertThat(cluster("second").status().orElseThrow().conditions())
        .allMatch(ClusterCondition::holds);
  }

  @Test
  void aPlaybookThatOutlivesItsKilledCallerIsAwaitedBeforeTheNext() throws Exception {
    ClusterSpec spec =
        lab.spec().addMachine(lab.machine("orphan")).controlPlane(List.of("orphan")).build();
    Path specFile = Files.writeString(state.resolve("spec.json"), SpecJson.write(spec).toString());
    lab.hold("orphan");
    Process caller =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Caller.class.getName(),
                specFile.toString(),
                lab.checkout().toString(),
                Ansible.bin().toString(),
                state.toString())
            .redirectErrorStream(true)
            .redirectOutput(state.resolve("caller.log").toFile())
            .start();
    try {
      Lab.await(
          "the playbook is on the machine",
          () -> lab.log().contains("install orphan") || !caller.isAlive());
      assertThat(caller.isAlive()).as(Lab.read(state.resolve("caller.log"))).isTrue();
      FakeSite.failure(Code.BUSY, "pid " + caller.pid(), () -> cluster("killed").reconcile(spec));
    } finally {
      caller.destroyForcibly().waitFor();
    }

    FakeSite.failure(
        Code.TIMEOUT,
        "timed out",
        () ->
            cluster("killed")
                .reconcile(
                    spec,
                    ReconcileOptions.defaults(),
                    RunOptions.builder().timeout(Duration.ofSeconds(2)).build()));
    assertThat(cluster("killed").plan(spec).steps())
        .startsWith("Wait for the earlier run to install the cluster on orphan");
    assertThat(lab.log()).containsOnlyOnce("install orphan");
    lab.mend("orphan");
    cluster("killed").reconcile(spec);

    assertThat(cluster("killed").status().orElseThrow().phase())
        .isEqualTo(ClusterStatus.Phase.PROVISIONED);
  }

  /** Reconciles in a process of its own. */
  public static final class Caller {
    private Caller() {}

    public static void main(String[] arguments) {
      JsonObject spec = Json.parseObject("the text", Lab.read(Path.of(arguments[0])));
      KubesprayCluster.builder("killed")
          .stateIn(Path.of(arguments[3]))
          .runner(
              LocalRunner.builder(Path.of(arguments[1]))
                  .ansibleDirectory(Path.of(arguments[2]))
                  .putEnvironment("ANSIBLE_HOME", arguments[3])
                  .build())
          .build()
          .reconcile(SpecJson.stored().cluster(spec, SpecJson.stored().machines(spec)));
    }
  }

  private KubesprayCluster cluster(String name) {
    return KubesprayCluster.builder(name).runner(lab.localRunner()).stateIn(state).build();
  }

  private static Machine behind(Bastion bastion, Machine machine) {
    return machine.toBuilder().ssh(machine.ssh().toBuilder().bastion(bastion).build()).build();
  }

  private static List<String> processesOf(String run) {
    return ProcessHandle.allProcesses()
        .flatMap(process -> process.info().commandLine().stream())
        .filter(line -> line.contains(run))
        .toList();
  }
}
