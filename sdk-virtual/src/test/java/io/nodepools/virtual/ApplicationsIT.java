package io.nodepools.virtual;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.internal.Json;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.internal.objects.PodHints;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Resource;
import io.nodepools.spi.kube.Verb;
import io.nodepools.support.ReadyTracker;
import io.nodepools.testkit.DisruptionBudget;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.Workload;
import io.nodepools.testkit.Workload.Kind;
import io.nodepools.testkit.Workload.Volume;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Applications under the real scheduler and controllers, where the fake has no model of them. */
@ExtendWith(LocalControlPlaneExtension.class)
class ApplicationsIT extends OnAControlPlane {
  private static final DrainOptions KEEP = DrainOptions.keepServing();
  private static final NodeSelection FIRST = NodeSelection.named(List.of("web-0"));
  private static final Change<VirtualSpec> REPLACE =
      Change.<VirtualSpec>replace("web")
          .withRollout(
              RolloutOptions.builder()
                  .healthInterval(Duration.ofMillis(100))
                  .healthTimeout(Duration.ofSeconds(30))
                  .build());
  private static final Resource DEPLOYMENTS = Resource.of("apps/v1", "deployments").in("default");

  /** The stored form of an orphan of Deployment shop, as a patch. */
  private static final String ORPHANED =
      """
      {"metadata": {
        "labels": {"pod-template-hash": null, "nodepools.io/orphaned-hash": "%1$s"},
        "annotations": {
          "nodepools.io/orphaned-from": "shop-%1$s", "nodepools.io/keep-ready": "2",
          "nodepools.io/kept-from-pruning": "true",
          "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
          "argocd.argoproj.io/sync-options": "Prune=false"}}}
      """;

  private Workload givenOnTheFirstOfTwoNodes(Workload.Builder unfinished) {
    pools.create(pool("web", 1));
    Workload workload = deploy(unfinished.startDelay(Duration.ofSeconds(1)));
    pools.scale("web", 2);
    return workload;
  }

  private static RunOptions at(String words, Runnable action) {
    AtomicBoolean done = new AtomicBoolean();
    return RunOptions.builder()
        .listener(
            event -> {
              if (event.message().contains(words) && !done.getAndSet(true)) {
                action.run();
              }
            })
        .build();
  }

  private List<JsonObject> podsOf(Workload workload) {
    return api.list(
        call, Query.of(Resource.PODS.in("default")).labels("app=" + workload.name()), Optional::of);
  }

  private void deployBrokenVersionOf(Workload workload) {
    JsonObject template =
        Json.object("metadata", Map.of("annotations", Map.of(PodHints.NEVER_READY, "true")));
    api.write(
            call,
            Verb.MERGE_PATCH,
            DEPLOYMENTS.named(workload.name()),
            Json.object("spec", Json.object("template", template)))
        .orThrow();
  }

  @Test
  void aFailedRolloutQuotesTheSchedulerAndKeepsItsBaselinesOnALease() {
    pools.create(pool("web", 1));
    deploy(workload("shop").kind(Kind.STATEFUL_SET).cpuMillis(6000));
    Change<VirtualSpec> smaller =
        Change.updateSpec("web", SPEC.toBuilder().cpu(4).build())
            .withRollout(RolloutOptions.builder().healthTimeout(Duration.ofSeconds(8)).build());

    // A deploy may take a StatefulSet's only pod down, but is no reason for it to find no node.
    RunOptions restarting =
        at("Evicted", () -> plane.kubectl("rollout", "restart", "statefulset/shop"));
    assertThat(failure(Code.UNHEALTHY, () -> pools.apply(smaller, restarting)))
        .hasMessageContainingAll(
            "StatefulSet default/shop has 0 of 1 pod ready", "Insufficient cpu");

    Resource leases = Resource.LEASES.in("kube-system");
    assertThat(
            Json.text(
                get(leases.named("nodepools.virtual.baselines.web")),
                "metadata",
                "annotations",
                "nodepools.io/baselines"))
        .matches(
            Pattern.quote(
                    "{'format':1,'rollouts':{'pool':{'StatefulSet default/shop':{'ready':1,'revision':'"
                        .replace('\'', '"'))
                + "[0-9a-f]{8}\"}}},\"draining\":\\[\"web-0\"]}");
    assertThat(pools.updateSpec("web", SPEC).warnings()).isEmpty();
    assertThat(namesIn(leases)).noneMatch(name -> name.startsWith("nodepools."));
  }

  @Test
  void aDeployThatGetsStuckInMidRolloutIsNoDamage() {
    pools.create(pool("web", 1));
    Workload shop = deploy(workload("shop").replicas(4).startDelay(Duration.ofSeconds(1)));

    Result result = pools.apply(REPLACE, at("Evicted", () -> deployBrokenVersionOf(shop)));

    assertThat(result.warnings().toString()).contains("put down to a deploy");
    assertThat(workloads.readyReplicas(shop)).isEqualTo(3);
  }

  @Test
  void aDeployInMidDrainCostsNoReadyPod() {
    Workload shop = givenOnTheFirstOfTwoNodes(workload("shop").replicas(2));
    try (ReadyTracker tracker = new ReadyTracker(cluster, shop)) {
      cluster.drain(
          FIRST, KEEP, at("Evicted", () -> plane.kubectl("rollout", "restart", "deployment/shop")));

      assertThat(tracker.fewest()).isEqualTo(2);
    }
    await("no extra pod runs", () -> podsOf(shop).size() == 2);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void afterACrashTheWorkloadIsAsItsOwnerWroteIt(boolean repeat) {
    Workload shop = givenOnTheFirstOfTwoNodes(workload("shop").replicas(2).maxSurge(Amount.of(2)));
    JsonObject before = podsOf(shop).get(0);
    try (ReadyTracker tracker = new ReadyTracker(cluster, shop)) {
      // As a drain leaves them when it dies straight after these writes.
      plane.kubectl("cordon", "web-0");
      for (JsonObject pod : podsOf(shop)) {
        plane.kubectl(
            "patch",
            "pod",
            KubeObjects.name(pod),
            "--type=merge",
            "-p",
            ORPHANED.formatted(Json.text(pod, "metadata", "labels", "pod-template-hash")));
      }
      await("the replacements exist", () -> podsOf(shop).size() == 4);

      if (repeat) {
        cluster.drain(FIRST, KEEP);
      } else {
        cluster.uncordon(List.of("web-0"));
      }

      await("no extra pod runs", () -> podsOf(shop).size() == 2);
      assertThat(tracker.fewest()).isEqualTo(2);
    }
    for (JsonObject pod : podsOf(shop)) {
      for (String part : List.of("labels", "annotations")) {
        assertThat(Json.at(pod, "metadata", part)).isEqualTo(Json.at(before, "metadata", part));
      }
    }
    assertThat(Json.number(0, get(DEPLOYMENTS.named("shop")), "metadata", "generation")).isOne();
  }

  @Test
  void anOrphanIsNotGivenToAReplicaSetThatWouldEndTheOnlyServingPod() {
    Workload shop = givenOnTheFirstOfTwoNodes(workload("shop"));
    JsonObject old = podsOf(shop).get(0);
    String hash = Json.text(old, "metadata", "labels", "pod-template-hash");
    // With no node in service the replacement stays pending, and two deploys scale it away.
    plane.kubectl("cordon", "web-0", "web-1");
    plane.kubectl(
        "patch", "pod", KubeObjects.name(old), "--type=merge", "-p", ORPHANED.formatted(hash));
    await("the replacement exists", () -> podsOf(shop).size() == 2);
    deployBrokenVersionOf(shop);
    await("the deploy has begun", () -> podsOf(shop).size() == 3);
    plane.kubectl("rollout", "restart", "deployment/shop");
    Resource replicaSet = Resource.of("apps/v1", "replicasets").in("default").named("shop-" + hash);
    await(
        "the old ReplicaSet is empty",
        () -> Json.number(1, get(replicaSet), "spec", "replicas") == 0);

    assertThat(cluster.uncordon(List.of("web-0")).warnings().toString())
        .contains(KubeObjects.name(old) + " serves on");

    assertThat(workloads.readyReplicas(shop)).isOne();
  }

  @Test
  void anOperatorsPodsAreAwaitedEvenIfItsKindHasAFamiliarName() {
    pools.create(pool("web", 1));
    IntConsumer recreate =
        index ->
            create(
                Resource.PODS.in("default"),
                """
                metadata:
                  name: db-%s
                  labels: {app: db}
                  ownerReferences: [{apiVersion: apps.example.com/v1, kind: StatefulSet, name: db, uid: u, controller: true}]
                spec: {tolerations: [{key: kperf.io/nodepool, operator: Exists}], containers: [{name: main, image: simulated.invalid/pause}]}
                """
                    .formatted(index));
    Workload db = deploy(workload("db").kind(Kind.UNMANAGED).replicas(0));
    IntStream.range(0, 2).forEach(recreate);
    await("its pods are ready", () -> workloads.readyReplicas(db) == 2);
    AtomicInteger made = new AtomicInteger(2);
    ProgressListener operator =
        event -> {
          if (made.get() == 2
              ? event.kind() == ProgressEvent.Kind.POD_EVICTED
              : event
                      .message()
                      .contains(
                          "Not healthy yet: StatefulSet.apps.example.com default/db has 1 of 2")
                  && made.get() == 3) {
            recreate.accept(made.getAndIncrement());
          }
        };

    try (ReadyTracker tracker = new ReadyTracker(cluster, db)) {
      assertThat(
              pools
                  .apply(REPLACE.withDrain(KEEP), RunOptions.builder().listener(operator).build())
                  .warnings())
          .isEmpty();

      assertThat(tracker.fewest()).isOne();
    }
    assertThat(workloads.readyReplicas(db)).isEqualTo(2);
  }

  @Test
  void aPodThatAServiceSelectsByItsHashIsNotOrphaned() {
    Workload shop = givenOnTheFirstOfTwoNodes(workload("shop"));
    String hash = Json.text(podsOf(shop).get(0), "metadata", "labels", "pod-template-hash");
    create(
        Resource.of("v1", "services").in("default"),
        "{metadata: {name: pinned}, spec: {clusterIP: None, selector: {pod-template-hash: '"
            + hash
            + "'}}}");

    assertThat(cluster.planDrain(FIRST, KEEP).warnings())
        .containsExactly(
            "Deployment default/shop will have a gap: it has one replica, and a Service or a budget"
                + " selects on pod-template-hash");
    plane.kubectl("delete", "service", "pinned");
  }

  @Test
  void aReplacementStartsInTheZoneOfItsVolume() {
    pools.create(
        pool("web", 3).toBuilder()
            .spec(SPEC.toBuilder().zones(List.of("a", "b", "c")).build())
            .build());
    Workload db = deploy(workload("db").kind(Kind.STATEFUL_SET).replicas(3).volume(Volume.ZONAL));
    workloads.protect(DisruptionBudget.maxUnavailable(db, Amount.of(1)));
    Plan plan = pools.plan(Change.replace("web", List.of("web-1")));

    assertThat(pools.apply(plan).warnings()).isEmpty();

    assertThat(nodesOf("web"))
        .extracting(node -> node.labels().get("topology.kubernetes.io/zone"))
        .containsExactlyInAnyOrder("a", "b", "c");
    assertThat(workloads.readyReplicas(db)).isEqualTo(3);
  }

  @Test
  void aMachineLeavesItsLoadBalancersAndEndsOnceItsVolumeHasDetached() {
    pools.create(pool("web", 2));
    create(
        Resource.of("storage.k8s.io/v1", "volumeattachments"),
        "{metadata: {name: disk}, spec: {attacher: simulated.invalid, nodeName: web-1, source:"
            + " {persistentVolumeName: disk}}}");
    // Virtual nodes are born with the label.
    plane.kubectl(
        "label", "nodes", "--all", "node.kubernetes.io/exclude-from-external-load-balancers-");
    List<ClusterNode> meanwhile = new ArrayList<>();
    Runnable detach =
        () -> {
          meanwhile.addAll(
              cluster.nodes(
                  NodeSelection.matching(
                      "node.kubernetes.io/exclude-from-external-load-balancers")));
          plane.kubectl("delete", "volumeattachment", "disk");
        };

    Result result =
        pools.apply(
            Change.removeNodes("web", List.of("web-1")),
            at("still attached: disk on web-1", detach));

    assertThat(meanwhile).extracting(ClusterNode::name).containsExactly("web-1");
    assertThat(result.warnings()).isEmpty();
  }

  @Test
  void aPolicysDenialIsNoMissingPermission() throws IOException {
    Workload shop = givenOnTheFirstOfTwoNodes(workload("shop"));
    Path policy =
        Files.writeString(
            scratch.resolve("policy.yaml"),
            """
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicy
            metadata: {name: stay}
            spec:
              matchConstraints:
                resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}]
              validations: [{expression: "false", message: the operator moves it, reason: Forbidden}]
            ---
            apiVersion: admissionregistration.k8s.io/v1
            kind: ValidatingAdmissionPolicyBinding
            metadata: {name: stay}
            spec: {policyName: stay, validationActions: [Deny]}
            """);
    plane.kubectl("apply", "-f", policy.toString());
    ClusterPod pod = firstPodOf(shop);
    JsonObject dryRun =
        Json.object(
            "apiVersion",
            "policy/v1",
            "kind",
            "Eviction",
            "metadata",
            Map.of("name", pod.name()),
            "deleteOptions",
            Map.of("dryRun", List.of("All")));
    Resource eviction = Resource.PODS.in("default").named(pod.name()).sub("eviction");
    await(
        "the policy is in force",
        () -> api.write(call, Verb.CREATE, eviction, dryRun).status() == 403);

    Result result =
        cluster.drain(
            FIRST,
            DrainOptions.defaults(),
            at("the operator moves it", () -> plane.kubectl("delete", "-f", policy.toString())));

    assertThat(result.evictedPods()).containsExactly(pod.id());
  }

  @Test
  void theCallerIsFoundByItsHostName() {
    Workload caller = givenOnTheFirstOfTwoNodes(workload("caller"));
    Map<String, String> environment =
        Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1", "HOSTNAME", firstPodOf(caller).name());

    try (KubeCluster inside =
            KubeCluster.builder()
                .addKubeconfig(plane.kubeconfig())
                .environment(environment)
                .build();
        Nodepools<VirtualSpec> own = VirtualNodepools.builder(inside).build()) {
      Plan plan = own.plan(REPLACE);

      assertThat(plan.removedNodes()).containsExactly("web-1", "web-0");
      assertThat(plan.warnings())
          .anyMatch(warning -> warning.contains("on node web-0, which therefore goes last"));
    }
  }

  @Test
  void aCallerWithOnlyTheOldPermissionsIsWarnedAndSucceeds() {
    pools.create(pool("web", 1));
    deploy(workload("shop"));
    deploy(workload("db").kind(Kind.STATEFUL_SET).volume(Volume.ZONAL));
    plane.kubectl(
        "create",
        "clusterrole",
        "old",
        "--verb=get,list,watch,create,patch,delete",
        "--resource=nodes,secrets,leases,pods,pods/eviction,poddisruptionbudgets");
    plane.kubectl("create", "clusterrolebinding", "old", "--clusterrole=old", "--user=old");

    try (KubeCluster limited = KubeCluster.fromKubeconfig(plane.kubeconfigFor("old"));
        Nodepools<VirtualSpec> theirs = VirtualNodepools.builder(limited).build()) {
      assertThat(failure(Code.FORBIDDEN, () -> theirs.apply(REPLACE.withDrain(KEEP))).effect())
          .isEqualTo(NodepoolException.Effect.NOTHING_CHANGED);

      assertThat(theirs.apply(REPLACE).warnings().toString())
          .contains(
              "get deployments.apps",
              "get statefulsets.apps",
              "get persistentvolumeclaims",
              "list volumeattachments");
    }
    assertThat(namesOf("web")).containsExactly("web-1");
  }

  @Test
  void showsTheWorkloadsOfANamespace() {
    pools.create(pool("web", 2));
    deploy(workload("agent").namespace("shown").kind(Kind.DAEMON_SET));
    deploy(workload("sick").namespace("shown").replicas(3).neverReady(true));

    await(
        "their controllers have counted them",
        () ->
            cluster.workloadsIn("shown").stream()
                .map(
                    each ->
                        each.kind() + " " + each.name() + " " + each.ready() + "/" + each.desired())
                .toList()
                .equals(List.of("DaemonSet agent 2/2", "Deployment sick 0/3")));
  }
}
