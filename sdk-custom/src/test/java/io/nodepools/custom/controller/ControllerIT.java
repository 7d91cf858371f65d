package io.nodepools.custom.controller;

import static io.nodepools.custom.controller.Management.HOME;
import static io.nodepools.custom.controller.Management.await;
import static io.nodepools.custom.controller.Management.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.sun.net.httpserver.HttpServer;
import io.nodepools.NodepoolException;
import io.nodepools.custom.Inventory;
import io.nodepools.custom.JobRunner;
import io.nodepools.custom.SshKey;
import io.nodepools.internal.Json;
import io.nodepools.kube.KubeCluster;
import io.nodepools.kube.internal.KubeObjects;
import io.nodepools.kube.internal.Resource;
import io.nodepools.kube.internal.Verb;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.testkit.LocalControlPlaneExtension;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** All that needs no playbook. Periods are an hour unless a test says so, so only changes count. */
class ControllerIT {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE =
      new LocalControlPlaneExtension(LocalControlPlane.builder().withoutControllers());

  private static final Resource JOBS = Resource.of("batch/v1", "jobs");
  private static final String HOST_KEY = "ssh-ed25519 " + "A".repeat(68);
  private static final AtomicInteger NAMESPACES = new AtomicInteger();

  @TempDir static Path directory;
  private static Management management;
  private static String adminKubeconfig;

  private final List<KubesprayController> started = new ArrayList<>();
  private String namespace;

  @BeforeAll
  static void install() {
    NodepoolException early;
    try (KubeCluster admin = PLANE.get().connect()) {
      early =
          catchThrowableOfType(
              NodepoolException.class,
              () -> KubesprayController.builder(admin, JobRunner.in(HOME)).start());
    }
    assertThat(early).hasMessageContaining("does not know the kind CustomCluster");
    management = new Management(PLANE.get(), directory);
    adminKubeconfig = management.adminKubeconfig().toString();
  }

  @AfterAll
  static void disconnect() {
    if (management != null) {
      management.close();
    }
  }

  @BeforeEach
  void makeNamespace() {
    namespace = management.namespace("team-" + NAMESPACES.incrementAndGet());
  }

  @AfterEach
  void stop() {
    started.forEach(KubesprayController::close);
  }

  @Test
  void namesEachMissingPermissionBeforeItStarts() {
    try (KubeCluster nobody = KubeCluster.fromKubeconfig(PLANE.get().kubeconfigFor("nobody"))) {
      NodepoolException failure =
          catchThrowableOfType(
              NodepoolException.class,
              () -> KubesprayController.builder(nobody, JobRunner.in(HOME)).start());

      assertThat(failure.code()).isEqualTo(NodepoolException.Code.FORBIDDEN);
      assertThat(failure)
          .hasMessageContaining("patch customclusters/status in all namespaces")
          .hasMessageContaining("get, create, delete jobs in namespace " + HOME);
    }
  }

  @Test
  void oneNamespaceNeedsNoRightsInOthers() {
    PLANE
        .get()
        .kubectl(
            "create",
            "rolebinding",
            "local",
            "-n",
            namespace,
            "--clusterrole=nodepools-controller",
            "--user=local");
    PLANE
        .get()
        .kubectl(
            "create",
            "rolebinding",
            "local",
            "-n",
            HOME,
            "--role=nodepools-controller",
            "--user=local");
    management.putSecret(namespace, "legacy", "value", adminKubeconfig);

    try (KubeCluster local = KubeCluster.fromKubeconfig(PLANE.get().kubeconfigFor("local"));
        KubesprayController controller =
            KubesprayController.builder(local, JobRunner.in(HOME))
                .watchNamespace(namespace)
                .start()) {
      management.awaitReason(attach("legacy"), "Reachable");
      assertThat(controller.isLeader()).isTrue();
    }
  }

  @Test
  void anAttachedClusterFollowsItsSecret() {
    start(management.controller());
    Key attached = attach("legacy");
    assertThat(message(management.awaitReason(attached, "Configuration")))
        .contains("There is no Secret legacy with an entry value");

    management.putSecret(namespace, "legacy", "value", adminKubeconfig);
    JsonObject status = management.awaitReason(attached, "Reachable");
    assertThat(Json.isTrue(status, "ready")).isTrue();
    assertThat(Json.text(status, "apiEndpoint")).isEqualTo(management.admin.server().toString());

    management.putSecret(
        namespace, "legacy", "value", management.kubeconfigWithToken("revoked-token"));
    status = management.awaitReason(attached, "Unauthenticated");
    assertThat(Json.isTrue(status, "ready")).isFalse();
    assertThat(status.toString()).doesNotContain("revoked-token");

    management.delete(attached.secret("legacy"));
    management.awaitReason(attached, "Configuration");
  }

  @Test
  void anAttachedClusterIsRecheckedWithoutAnyChange() {
    PLANE.get().kubectl("create", "serviceaccount", "reader", "-n", namespace);
    management.putSecret(
        namespace,
        "legacy",
        "value",
        management.kubeconfigWithToken(
            PLANE.get().kubectl("create", "token", "reader", "-n", namespace).strip()));
    start(management.controller().recheckPeriod(Duration.ofMillis(200)));
    Key attached = attach("legacy");
    management.awaitReason(attached, "Forbidden");

    PLANE
        .get()
        .kubectl(
            "create",
            "clusterrolebinding",
            "reader",
            "--clusterrole=cluster-admin",
            "--serviceaccount=" + namespace + ":reader");
    management.awaitReason(attached, "Reachable");

    PLANE.get().kubectl("delete", "clusterrolebinding", "reader");
    management.awaitReason(attached, "Forbidden");
  }

  @Test
  void aKubeconfigRunsNoCommandAndReadsNoFile() throws IOException {
    Path marker = directory.resolve("ran");
    Path token = Files.writeString(directory.resolve("token"), "a-token");
    Map<String, JsonObject> users =
        Map.of(
            "exec",
                Json.object(
                    "exec",
                    Json.object(
                        "apiVersion",
                        "client.authentication.k8s.io/v1",
                        "command",
                        "touch",
                        "args",
                        List.of(marker),
                        "interactiveMode",
                        "Never")),
            "tokenFile", Json.object("tokenFile", token),
            "client-certificate", Json.object("client-certificate", token));
    start(management.controller());

    users.forEach(
        (setting, user) -> {
          JsonObject config = JsonParser.parseString(adminKubeconfig).getAsJsonObject();
          Json.objects(config, "users").get(0).add("user", user);
          String name = setting.toLowerCase(Locale.ROOT);
          management.putSecret(namespace, name, "value", config.toString());

          assertThat(message(management.awaitReason(attach(name), "Configuration")))
              .contains(setting + " is refused");
        });
    assertThat(marker).doesNotExist();
  }

  @Test
  void aKubeconfigCannotUseAPlainProxy() throws IOException {
    AtomicInteger requests = new AtomicInteger();
    HttpServer proxy =
        HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    proxy.createContext(
        "/",
        exchange -> {
          requests.incrementAndGet();
          exchange.close();
        });
    proxy.start();
    try {
      JsonObject config = JsonParser.parseString(adminKubeconfig).getAsJsonObject();
      Json.objects(config, "clusters")
          .get(0)
          .add(
              "cluster", Json.object("server", "http://127.0.0.1:" + proxy.getAddress().getPort()));
      management.putSecret(namespace, "plain", "value", config.toString());
      start(management.controller());

      assertThat(message(management.awaitReason(attach("plain"), "Configuration")))
          .contains("must be an https URL");
      assertThat(requests).hasValue(0);
    } finally {
      proxy.stop(0);
    }
  }

  @Test
  void secretsOfOtherNamespacesAreOutOfReach() {
    for (String other : List.of(management.namespace("neighbour"), HOME)) {
      management.putSecret(other, "theirs", "value", adminKubeconfig);
      management.putSecret(other, "their-key", SshKey.DEFAULT_ENTRY, "a key");
    }
    start(management.controller());

    assertThat(message(management.awaitReason(attach("theirs"), "Configuration")))
        .endsWith("in namespace " + namespace);
    assertThat(
            message(
                management.awaitReason(machines("rack", "their-key", Map.of()), "Configuration")))
        .contains("no Secret their-key")
        .endsWith("in namespace " + namespace);
    assertThatThrownBy(() -> attach("../neighbour/theirs", "path"))
        .hasMessageContaining("spec.kubeconfig.name");
    assertThat(management.list(JOBS)).isEmpty();
  }

  @Test
  void aCopyOfSomebodysKeyIsNoSourceForAnother() {
    JsonObject metadata =
        Json.object("name", "a-copy", "labels", Map.of(Kind.GROUP + "/key-of", "somebody"));
    management.write(
        Verb.CREATE,
        Resource.SECRETS.in(namespace),
        Json.object("metadata", metadata, "stringData", Map.of(SshKey.DEFAULT_ENTRY, "a key")));
    start(management.controller());

    assertThat(
            message(management.awaitReason(machines("rack", "a-copy", Map.of()), "Configuration")))
        .contains("no Secret a-copy");
  }

  @Test
  void aBadSpecIsRefusedByNameAndStartsNoJob() {
    start(management.controller().allowVariable("http_proxy"));
    Key cluster = cluster("shop", "rack");
    assertThat(message(management.awaitReason(cluster, "NotFound")))
        .isEqualTo("There is no CustomMachine " + namespace + "/rack");
    Key rack = machines("rack", "absent", Map.of("ansible_ssh_executable", "other-ssh"));
    for (Key key : List.of(rack, cluster)) {
      assertThat(message(management.awaitReason(key, "InvalidArgument")))
          .contains("\"ansible_ssh_executable\" is not among those that this controller allows");
    }
    management.edit(rack, "machines", List.of(machine(Map.of("http_proxy", "http://127.0.0.1:1"))));
    management.awaitReason(cluster, "Configuration");

    assertRefused(cluster, "podCidr", "10.233.0.0/16", "overlaps serviceCidr");
    assertRefused(cluster, "cni", "wifi", "cni \"wifi\"");
    assertRefused(
        cluster,
        "variables",
        Map.of("kubelet_max_pods", 5),
        "\"kubelet_max_pods\" is not among those");
    assertRefused(
        cluster,
        "nodeVariables",
        Map.of("http_proxy", Map.of("__jinja", "{{ 1 + 1 }}")),
        "__jinja");
    assertRefused(
        cluster,
        "pools",
        List.of(Map.of("name", "web", "machines", List.of("w9"))),
        "\"w9\" has a role but is not among the machines");
    assertRefused(cluster, "rollout", Map.of("maxUnavailable", "many"), "many");
    assertThat(management.list(JOBS)).isEmpty();
  }

  @Test
  void theApiServerRefusesWhatWouldHitTheWrongMachines() {
    Key cluster = cluster("shop", "rack");

    assertThatThrownBy(() -> management.edit(cluster, "confirmTermination", "yes"))
        .hasMessageContaining("must be the name of this object");
    assertThatThrownBy(() -> management.edit(cluster, "machineRef", Map.of("name", "other")))
        .hasMessageContaining("machineRef cannot be changed");
    assertThatThrownBy(
            () -> management.edit(cluster, "deadMachines", Map.of("forcedRemovals", List.of("w*"))))
        .hasMessageContaining("forcedRemovals[0]");
  }

  @Test
  void machinesBelongToOneClusterAndOutlastIt() {
    start(management.controller());
    Key rack = machines("rack", "absent", Map.of());
    Key first = cluster("zebra", "rack");
    management.awaitReason(first, "Configuration");
    Key second = cluster("aardvark", "rack");
    assertThat(message(management.awaitReason(second, "Conflict")))
        .endsWith("belongs to CustomCluster zebra");

    management.delete(first.resource());
    management.awaitReason(second, "Configuration");
    management.awaitReason(rack, "Configuration");
    management.delete(rack.resource());
    assertThat(message(management.awaitReason(rack, "InUse"))).endsWith("CustomCluster aardvark");

    management.write(
        Verb.MERGE_PATCH,
        second.resource(),
        Json.object(
            "metadata",
            Map.of("finalizers", List.of(Kind.GROUP + "/cleanup", "example.com/theirs"))));
    management.delete(second.resource());
    await(
        "our finalizer alone to go",
        () ->
            Json.texts(management.get(second.resource()).orElseThrow(), "metadata", "finalizers")
                .equals(List.of("example.com/theirs")));
    management.write(
        Verb.MERGE_PATCH,
        second.resource(),
        Json.object("metadata", Map.of("finalizers", List.of())));
    management.awaitGone(rack.resource());
  }

  @Test
  void oneControllerLeadsAndHandsOverWhenItCloses() {
    KubesprayController first = start(management.controller().leaseDuration(Duration.ofSeconds(8)));
    await("a leader", first::isLeader);
    KubesprayController second =
        start(management.controller().leaseDuration(Duration.ofSeconds(8)));
    management.awaitReason(attach("before"), "Configuration");
    assertThat(second.isLeader()).isFalse();

    first.close();
    assertThat(first.isLeader()).isFalse();
    management.awaitReason(attach("after"), "Configuration");
    assertThat(second.isLeader()).isTrue();

    second.close();
    assertThat(Json.text(management.get(lease()).orElseThrow(), "spec", "holderIdentity"))
        .isEmpty();
    await(
        "the threads to end",
        () ->
            Thread.getAllStackTraces().keySet().stream()
                .map(Thread::getName)
                .noneMatch(name -> name.matches("nodepools-controller.*|leader-elector.*")));
  }

  @Test
  void aLeaderThatLosesItsLeaseStopsAndStandsAgain() {
    KubesprayController controller =
        start(management.controller().leaseDuration(Duration.ofSeconds(4)));
    await("a leader", controller::isLeader);

    await(
        "the leader to step down",
        () -> {
          Map<String, String> rival =
              Map.of(
                  "holderIdentity", "a rival", "renewTime", KubeObjects.microTime(Instant.now()));
          management.write(Verb.MERGE_PATCH, lease(), Json.object("spec", rival));
          return !controller.isLeader();
        });

    management.awaitReason(attach("later"), "Configuration");
    assertThat(Json.text(management.get(lease()).orElseThrow(), "spec", "holderIdentity"))
        .isNotEqualTo("a rival");
  }

  @Test
  void theManualsExampleIsAccepted() throws IOException {
    String manual = Files.readString(Path.of("../docs/controller.md"));
    String example =
        manual.substring(manual.indexOf("```yaml") + "```yaml".length()).split("```", 2)[0];

    management.apply(example.replace("metadata: {", "metadata: {namespace: " + namespace + ", "));

    assertThat(
            Stream.of(Kind.values())
                .map(kind -> management.list(kind.collection().in(namespace)).size()))
        .containsExactly(1, 1, 1);
  }

  @Test
  void kuratorsConfigMapsAreReadFromTheServer() {
    Path exported = Path.of("src/test/resources/inventories/kurator.yaml").toAbsolutePath();
    await(
        "the default namespace",
        () -> management.get(Resource.NAMESPACES.named("default")).isPresent());
    PLANE.get().kubectl("apply", "-f", exported.toString());

    assertThat(Inventory.fromKurator(management.admin, "default", "shop").toSpec())
        .isEqualTo(Inventory.read(exported).toSpec());
    assertThatThrownBy(() -> Inventory.fromKurator(management.admin, "default", "other"))
        .hasMessageContaining("other-cluster-hosts");
  }

  private void assertRefused(Key cluster, String field, Object value, String cause) {
    management.edit(cluster, field, value);
    JsonObject status = management.awaitReason(cluster, "InvalidArgument");
    assertThat(message(status)).contains(cause);
    assertThat(Json.text(status, "phase")).isEqualTo("Pending");
    management.edit(cluster, field, null);
  }

  private KubesprayController start(KubesprayController.Builder settings) {
    started.add(settings.watchNamespace(namespace).start());
    return started.get(started.size() - 1);
  }

  private Resource lease() {
    return Resource.LEASES.in(HOME).named("controller." + namespace + "." + Kind.GROUP);
  }

  private Key attach(String secret) {
    return attach(secret, secret);
  }

  private Key attach(String secret, String name) {
    return management.create(
        Kind.ATTACHED, namespace, name, Json.object("kubeconfig", Map.of("name", secret)));
  }

  private Key machines(String name, String keySecret, Map<String, Object> variables) {
    return management.create(
        Kind.MACHINE,
        namespace,
        name,
        Json.object(
            "ssh",
            Map.of("key", Map.of("secret", keySecret)),
            "machines",
            List.of(machine(variables))));
  }

  private static JsonObject machine(Map<String, Object> variables) {
    return Json.object(
        "name", "cp1", "publicAddress", "127.0.0.11", "hostKey", HOST_KEY, "variables", variables);
  }

  private Key cluster(String name, String machines) {
    return management.create(
        Kind.CLUSTER,
        namespace,
        name,
        Json.object(
            "machineRef",
            Map.of("name", machines),
            "controlPlane",
            List.of("cp1"),
            "kubernetesVersion",
            "1.34.3"));
  }
}
