package io.nodepools.aws.eks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.gson.JsonObject;
import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.standin.Account;
import io.nodepools.aws.testing.AwsFront;
import io.nodepools.internal.Json;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Workloads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tests of one EKS cluster, which starts each of them with no groups. */
abstract class InAnAccount {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  static final RunOptions DETACHED = RunOptions.builder().detach(true).build();
  static final RolloutOptions BRISK =
      RolloutOptions.builder().healthInterval(Duration.ofMillis(100)).build();
  static final String PUBLIC_KEY =
      "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g test";

  static Account account;
  static Nodepools<EksSpec> pools;
  private final List<Workload> deployed = new ArrayList<>();

  @BeforeAll
  static void open() {
    account = new Account(PLANE.get());
    pools = EksNodepools.builder(account.eks).build();
  }

  @AfterAll
  static void close() {
    if (account != null) {
      account.close();
    }
  }

  @AfterEach
  void clear() {
    deployed.forEach(workloads()::remove);
    // A group may lend its role to one with a later name.
    pools.list().stream()
        .map(Summary::name)
        .sorted(Comparator.reverseOrder())
        .forEach(name -> pools.apply(Change.delete(name).withoutDrain()));
    account.authenticationMode("API_AND_CONFIG_MAP");
    account.mapRoles("");
  }

  static Workloads workloads() {
    return Workloads.on(account.cluster);
  }

  /** Deploys one pod on the group, under a budget that never lets it go. */
  Workload immovablePod(String group) {
    Workload web =
        Workload.builder("web-" + group)
            .putNodeSelector("alpha.eksctl.io/nodegroup-name", group)
            .build();
    deployed.add(web);
    workloads().deploy(web);
    workloads().protect(DisruptionBudget.minAvailable(web, Amount.of(1)));
    return web;
  }

  static NodepoolOptions<EksSpec> group(String name, EksSpec.Builder spec, int nodes) {
    return NodepoolOptions.builder(name, spec.build()).size(Size.of(0, nodes, 5)).build();
  }

  static NodeIam withRole(String arn) {
    return NodeIam.builder().roleArn(arn).build();
  }

  static Summary summary(String group) {
    return pools.find(group).orElseThrow();
  }

  static EksDetails details(String group) {
    return summary(group).details(EksDetails.class).orElseThrow();
  }

  static List<String> kubelets(String group) {
    return pools.nodes(group).stream()
        .map(node -> node.node().orElseThrow().kubeletVersion())
        .toList();
  }

  static UpgradeOptions.Builder to(String version) {
    return UpgradeOptions.builder().kubernetesVersion(version);
  }

  static List<AwsFront.Request> writesDuring(Runnable work) {
    return account.front.during(work).stream()
        .filter(request -> !request.action().matches("\\w+:(Describe|List|Get|GET ).*"))
        .toList();
  }

  static JsonObject bodyOf(List<AwsFront.Request> requests, String pathEnd) {
    List<AwsFront.Request> found =
        requests.stream().filter(request -> request.path().endsWith(pathEnd)).toList();
    assertThat(found).hasSize(1);
    JsonObject body = Json.parseObject("request", found.get(0).text());
    assertThat(body.remove("clientRequestToken")).isNotNull();
    return body;
  }

  static NodepoolException failure(NodepoolException.Code code, ThrowingCallable call) {
    NodepoolException failure = catchThrowableOfType(NodepoolException.class, call);
    assertThat(failure).isNotNull();
    assertThat(failure.code()).as(failure.getMessage()).isEqualTo(code);
    return failure;
  }

  /** Asserts a refusal before any write. */
  static void assertRefused(NodepoolException.Code code, String message, ThrowingCallable call) {
    assertThat(writesDuring(() -> assertThat(failure(code, call)).hasMessageContaining(message)))
        .extracting(AwsFront.Request::action)
        .isEmpty();
  }

  /** Has the first such request take effect, and the call then die. */
  static void crashAfter(String action, ThrowingCallable call) {
    AtomicBoolean dead = new AtomicBoolean();
    account.front.with(
        (request, next) -> {
          if (dead.get()) {
            return AwsFront.Reply.refusal(request, 400, "Crash", "crashed");
          }
          dead.set(request.action().matches(action));
          return next.apply(request);
        },
        () -> {
          assertThatThrownBy(call).hasMessageContaining("crashed");
        });
  }

  /** The template that a create would send. */
  static String templateFor(NodepoolOptions<EksSpec> options) {
    List<String> sent = new ArrayList<>();
    account.front.with(
        (request, next) ->
            request.form().containsKey("TemplateBody")
                    && sent.add(request.form().get("TemplateBody"))
                ? AwsFront.Reply.refusal(request, 400, "Seen", "")
                : next.apply(request),
        () -> assertThatThrownBy(() -> pools.create(options)).hasMessageContaining("Seen"));
    return sent.get(0);
  }

  static String daemonSet(String name, String path) {
    return PLANE
        .get()
        .kubectl(
            "get",
            "daemonset",
            name,
            "-n",
            "kube-system",
            "-o",
            "jsonpath={.spec.template.spec" + path + "}");
  }
}
