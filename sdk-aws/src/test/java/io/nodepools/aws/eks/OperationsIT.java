package io.nodepools.aws.eks;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import com.google.gson.JsonElement;
import com.google.gson.JsonPrimitive;
import io.nodepools.Change;
import io.nodepools.LockOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.PoolNode;
import io.nodepools.RunOptions;
import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.aws.eks.standin.Account;
import io.nodepools.aws.testing.AwsFront;
import io.nodepools.internal.Json;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.services.autoscaling.AutoScalingClient;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.iam.IamClient;

/** Listing, scaling and deleting, of our groups and of other tools'. */
class OperationsIT extends InAnAccount {
  private final OtherTools other = new OtherTools(account);

  @Test
  void listsEveryKindWithABrokenStackAndAnUnusualReleaseAmongThem() {
    String role = account.role("listed");
    String image = account.images.latestAl2023("1.33");
    other.selfManagedStack("a", role, image);
    other.managedStack("b", "AL2023_x86_64_STANDARD", Map.of());
    other.managed("c", request -> request.labels(Map.of("tier", "web")));
    other.managed("d_x", request -> {});
    account.managed.edit("d_x", group -> group.addProperty("releaseVersion", "nightly"));
    account.stacks.failNext("e", "Your quota allows for 0 more instances");
    failure(Code.BACKEND_FAILURE, () -> pools.create(group("e", EksSpec.selfManaged(), 1)));
    account.stacks.add(
        account.stackName("x-nodegroup-y"),
        Map.of(
            "alpha.eksctl.io/cluster-name",
            account.name + "-nodegroup-x",
            "alpha.eksctl.io/nodegroup-name",
            "y"),
        Map.of());
    Account.await(
        () -> pools.list().stream().allMatch(pool -> pool.status() != Summary.Status.NOT_READY));

    List<Summary> listed = pools.list();

    assertThat(listed)
        .extracting(
            Summary::name,
            Summary::status,
            pool -> pool.machineType().orElse(""),
            pool -> pool.kubernetesVersion().orElse(""))
        .containsExactly(
            tuple("a", Summary.Status.READY, "m5.large", "1.33"),
            tuple("b", Summary.Status.READY, "m5.large", "1.33"),
            tuple("c", Summary.Status.READY, "t3.medium", "1.33"),
            tuple("d_x", Summary.Status.READY, "t3.medium", "1.33"),
            tuple("e", Summary.Status.FAILED, "", ""));
    assertThat(listed)
        .allSatisfy(pool -> assertThat(pools.find(pool.name())).contains(pool))
        .allMatch(pool -> pool.createdAt().isPresent());
    assertThat(details("a"))
        .extracting(
            EksDetails::clusterName,
            EksDetails::kind,
            EksDetails::status,
            EksDetails::stackName,
            EksDetails::image,
            EksDetails::roleArn,
            one -> one.autoScalingGroups().size())
        .containsExactly(
            account.name,
            EksSpec.Kind.SELF_MANAGED,
            "CREATE_COMPLETE",
            Optional.of(account.stackName("a")),
            Optional.of(image),
            Optional.of(role),
            1);
    assertThat(details("c"))
        .extracting(EksDetails::status, EksDetails::stackName, EksDetails::image)
        .containsExactly("ACTIVE", Optional.empty(), Optional.of("AL2023_x86_64_STANDARD"));
    assertThat(details("d_x").releaseVersion()).isEmpty();
    assertThat(summary("e").statusReason().orElseThrow())
        .endsWith("ROLLBACK_COMPLETE: NodeGroup: Your quota allows for 0 more instances");
    assertThat(pools.find("x-nodegroup-y")).isEmpty();

    account.front.with(
        (request, next) ->
            request.form().containsKey("nextToken")
                ? AwsFront.Reply.refusal(request, 403, "AccessDeniedException", "no")
                : next.apply(request),
        () -> {
          assertThat(failure(Code.FORBIDDEN, pools::list))
              .hasMessageContaining("eks:ListNodegroups");
        });
  }

  @ParameterizedTest
  @EnumSource(EksSpec.Kind.class)
  void getsAndScalesInAFixedNumberOfCallsAmongManyStacks(EksSpec.Kind kind) {
    IntStream.range(0, 250)
        .forEach(number -> account.stacks.add("other-" + kind + "-" + number, Map.of(), Map.of()));
    pools.create(
        NodepoolOptions.builder(
                "pinned",
                (kind == EksSpec.Kind.MANAGED ? EksSpec.managed() : EksSpec.selfManaged()).build())
            .size(Size.of(4))
            .build());

    assertThat(account.front.during(() -> pools.find("pinned"))).hasSizeLessThanOrEqualTo(3);
    assertThat(callsBeforeTheLastWait(Change.scale("pinned", 1)))
        .hasSizeLessThanOrEqualTo(8 + 3)
        .filteredOn(action -> action.contains("Terminate"))
        .hasSize(3);
    assertThat(callsBeforeTheLastWait(Change.scale("pinned", 2))).hasSizeLessThanOrEqualTo(8);
    assertThat(pools.list()).extracting(Summary::size).containsExactly(Size.of(2));
  }

  @Test
  void sendsOnlyWhatChangesAndNeverAStaleCount() {
    other.managed("api", request -> {});
    assertThat(bodyOf(writesDuring(() -> pools.scale("api", 3)), "update-config"))
        .isEqualTo(Json.object("scalingConfig", Json.object("desiredSize", 3)));
    assertThat(
            bodyOf(
                writesDuring(() -> pools.scale("api", ScaleOptions.builder().max(6).build())),
                "update-config"))
        .isEqualTo(Json.object("scalingConfig", Json.object("maxSize", 6)));

    // An autoscaler works on the Auto Scaling group, and EKS hears of that later.
    account
        .aws
        .client(AutoScalingClient.class)
        .setDesiredCapacity(
            request ->
                request
                    .autoScalingGroupName(details("api").autoScalingGroups().get(0))
                    .desiredCapacity(4));
    pools.scale("api", ScaleOptions.builder().max(5).build());

    assertThat(summary("api").size()).isEqualTo(Size.of(0, 4, 5));
    assertThat(pools.nodes("api")).hasSize(4).allMatch(PoolNode::ready);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "autoscaling:CreateOrUpdateTags",
        "autoscaling:UpdateAutoScalingGroup",
        "autoscaling:Terminate.*"
      })
  void finishesAScaleInOnTheSameNodesAfterACrash(String lastWrite) {
    pools.create(
        NodepoolOptions.builder("pinned", EksSpec.selfManaged().build()).size(Size.of(3)).build());
    List<String> staying =
        new ArrayList<>(pools.nodes("pinned").stream().map(PoolNode::name).toList());
    staying.removeAll(pools.plan(Change.scale("pinned", 1)).removedNodes());

    crashAfter(lastWrite, () -> pools.scale("pinned", 1));
    pools.scale("pinned", 1);

    assertThat(pools.nodes("pinned")).extracting(PoolNode::name).isEqualTo(staying);
    assertThat(summary("pinned").size()).isEqualTo(Size.of(1));
  }

  @Test
  void retriesThrottlingAndLostRepliesWithTheSameToken() {
    other.managed("api", request -> {});
    AtomicInteger tries = new AtomicInteger();
    List<AwsFront.Request> writes = new ArrayList<>();
    account.front.with(
        (request, next) -> {
          int attempt = request.path().endsWith("update-config") ? tries.incrementAndGet() : 0;
          if (attempt == 1) {
            return AwsFront.Reply.refusal(request, 429, "ThrottlingException", "Rate exceeded");
          }
          AwsFront.Reply reply = next.apply(request);
          return attempt == 2
              ? AwsFront.Reply.refusal(request, 500, "ServerException", "lost")
              : reply;
        },
        () -> {
          writes.addAll(writesDuring(() -> pools.scale("api", 2)));
        });

    assertThat(writes)
        .hasSize(3)
        .extracting(AwsFront.Request::text)
        .containsOnly(writes.get(0).text());
    assertThat(pools.nodes("api")).hasSize(2);
  }

  @Test
  void keepsTheAutoscalersTagsTrue() {
    for (EksSpec.Builder spec : List.of(EksSpec.managed(), EksSpec.selfManaged())) {
      pools.create(
          group("tagged", spec.autoscalerTags(true), 0).toBuilder()
              .putLabel("old", "1")
              .addTaint(Taint.parse("gpu=yes:NoSchedule"))
              .build());
      assertThat(autoscalerTags("tagged"))
          .isEqualTo(Map.of("label/old", "1", "taint/gpu", "yes:NoSchedule"));

      pools.update(
          "tagged",
          UpdateOptions.builder()
              .addRemovedLabel("old")
              .putLabel("new", "2")
              .addRemovedTaint("gpu")
              .addTaint(Taint.parse("gpu=no:PreferNoSchedule"))
              .build());

      assertThat(autoscalerTags("tagged"))
          .isEqualTo(Map.of("label/new", "2", "taint/gpu", "no:PreferNoSchedule"));
      assertThat(summary("tagged").taints())
          .containsExactly(Taint.parse("gpu=no:PreferNoSchedule"));
      pools.delete("tagged");
    }
  }

  @Test
  void keepsASharedMappingUntilTheLastGroupsNodesAreGone() {
    String role = account.role("foo");
    String admins = "# Do not remove.\n- rolearn: " + role + "\n  groups: [system:masters]\n";
    account.mapRoles(OtherTools.mapping(role) + admins);
    other.selfManagedStack("a", role, account.images.latestAl2023("1.33"));
    other.selfManagedStack("b", role, account.images.latestAl2023("1.33"));

    pools.delete("a");
    assertThat(account.mapRoles()).isEqualTo(OtherTools.mapping(role) + admins);

    List<Integer> nodesWhenUnmapped = new ArrayList<>();
    pools.apply(
        Change.delete("b"),
        RunOptions.builder()
            .listener(
                event -> {
                  if (event.message().contains("from aws-auth")) {
                    nodesWhenUnmapped.add(
                        account.cluster.nodes(NodeSelection.matching("team=a")).size());
                  }
                })
            .build());
    assertThat(nodesWhenUnmapped).containsExactly(0);
    assertThat(account.mapRoles()).isEqualTo(admins);
  }

  @Test
  void addsAndRemovesOneEntryOfItsOwnHoweverOftenItIsRepeated() {
    account.authenticationMode("CONFIG_MAP");
    String role = account.role("karpenter");
    account.mapRoles(OtherTools.mapping(role));
    NodepoolOptions<EksSpec> options = group("ours", EksSpec.selfManaged().iam(withRole(role)), 0);

    pools.create(options);
    assertThat(pools.create(options).changed()).isFalse();
    assertThat(account.mapRoles().split("rolearn", -1)).hasSize(3);

    crashAfter("cloudformation:UpdateTerminationProtection", () -> pools.delete("ours"));
    pools.delete("ours");
    assertThat(account.mapRoles().split("rolearn", -1)).hasSize(2);
  }

  @Test
  void deletesTheAccessEntryOfAGivenRoleWithItsLastGroupUnlessAskedNotTo() {
    String role = account.role("given");
    EksNodepools.createAll(
        pools,
        Stream.of("a", "b")
            .map(name -> group(name, EksSpec.selfManaged().iam(withRole(role)), 0))
            .toList(),
        NameFilter.all(),
        RunOptions.defaults());

    pools.delete("a");
    assertThat(account.accessEntries).containsKey(role);
    assertThat(
            EksNodepools.builder(account.eks)
                .keepRoleMappings()
                .build()
                .plan(Change.delete("b"))
                .steps())
        .noneMatch(step -> step.contains("access entry"));
    pools.delete("b");
    assertThat(account.accessEntries).doesNotContainKey(role);
  }

  @ParameterizedTest
  @ValueSource(strings = {"CONFIG_MAP", "API"})
  void letsARoleBackInThatEksShutsOutWithItsLastManagedGroup(String mode) {
    account.authenticationMode(mode);
    String role = account.role("both" + mode.length());
    pools.create(group("managed", EksSpec.managed().iam(withRole(role)), 0));
    pools.create(group("self", EksSpec.selfManaged().iam(withRole(role)), 0));
    BooleanSupplier isIn =
        () -> account.mapRoles().contains(role) || account.accessEntries.containsKey(role);

    crashAfter("eks:DELETE.*", () -> pools.delete("managed"));
    Account.await(() -> pools.find("managed").isEmpty());
    assertThat(isIn.getAsBoolean()).isFalse();
    pools.delete("managed");

    assertThat(isIn.getAsBoolean()).isTrue();
    assertThat(pools.delete("managed").changed()).isFalse();
  }

  @Test
  void neverDeletesARoleThatAnotherGroupUses() {
    pools.create(group("a-stack", EksSpec.selfManaged(), 0));
    pools.create(group("b-api", EksSpec.managed(), 0));
    String ofManaged = details("b-api").roleArn().orElseThrow();
    pools.create(
        group("c", EksSpec.managed().iam(withRole(details("a-stack").roleArn().orElseThrow())), 0));
    pools.create(group("d", EksSpec.managed().iam(withRole(ofManaged)), 0));

    assertRefused(
        Code.BLOCKED, "which the nodes of group c use too", () -> pools.delete("a-stack"));
    assertThat(pools.delete("b-api").warnings()).anyMatch(warning -> warning.contains("stays"));
    assertThat(
            account
                .direct
                .client(IamClient.class)
                .listAttachedRolePolicies(
                    request -> request.roleName(ofManaged.replaceAll(".*/", "")))
                .attachedPolicies())
        .hasSize(4);
  }

  @Test
  void reportsAFailedDeletionAndTriesItAgain() {
    other.managedStack("stuck", "AL2023_x86_64_STANDARD", Map.of());
    account.stacks.failNext("stuck", "resource sg-1 has a dependent object");

    assertThat(failure(Code.BACKEND_FAILURE, () -> pools.delete("stuck")))
        .hasMessageContaining("DELETE_FAILED: SG: resource sg-1 has a dependent object");
    pools.delete("stuck");

    assertThat(pools.list()).isEmpty();
  }

  @Test
  void refusesToGuessBetweenTwoGroupsOfOneName() {
    other.selfManagedStack("twin", account.role("twin"), account.images.latestAl2023("1.33"));
    other.managed("twin", request -> {});

    assertRefused(
        Code.CONFLICT, "Both a managed and a self-managed group", () -> pools.delete("twin"));

    account
        .aws
        .client(EksClient.class)
        .deleteNodegroup(request -> request.clusterName(account.name).nodegroupName("twin"));
    Account.await(() -> pools.list().size() == 1);
  }

  @Test
  void doesWithoutClusterAccessOnlyWhatNeedsNoDrain() {
    other.managed("blind", request -> {});
    try (EksCluster blind =
        EksCluster.builder(account.name).aws(account.aws).withoutClusterAccess().build()) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> EksNodepools.builder(blind).build())
          .withMessageContaining("withoutLock");
      Nodepools<EksSpec> unlocked =
          EksNodepools.builder(blind).lock(LockOptions.withoutLock()).build();

      unlocked.scale("blind", 2);

      assertThat(pools.nodes("blind")).hasSize(2);
      assertRefused(Code.UNSUPPORTED, "without cluster access", () -> unlocked.scale("blind", 1));
      assertRefused(Code.UNSUPPORTED, "without cluster access", () -> unlocked.delete("blind"));
    }
  }

  @Test
  void connectsToTheClusterThatEksNamesAndToNoOther() {
    assertThat(failure(Code.NOT_FOUND, () -> EksCluster.builder("absent").aws(account.aws).build()))
        .hasMessageContaining("no EKS cluster named absent in eu-west-1");
    // The local API server is trusted and reached, but knows nothing of IAM.
    try (EksCluster byToken = EksCluster.builder(account.name).aws(account.aws).build()) {
      failure(Code.UNAUTHENTICATED, () -> byToken.kubernetes().nodes(NodeSelection.matching("a")));
    }
    Map<String, JsonElement> described = account.description.asMap();
    Map<String, JsonElement> before = new HashMap<>(described);
    try {
      described.put("endpoint", new JsonPrimitive("https://127.0.0.2:1"));
      PLANE
          .get()
          .kubectl("wait", "--for=create", "-n", "kube-system", "configmap/kube-root-ca.crt");
      EksCluster.builder(account.name).aws(account.aws).kubernetes(account.cluster).build().close();
      described.put("certificateAuthority", Json.object("data", "b3RoZXI="));
      assertThat(
              failure(
                  Code.CONFIGURATION,
                  () ->
                      EksCluster.builder(account.name)
                          .aws(account.aws)
                          .kubernetes(account.cluster)
                          .build()))
          .hasMessageContaining("is not that of EKS cluster");
    } finally {
      described.putAll(before);
    }
  }

  /** Asking after an update is waiting too. */
  private static List<String> callsBeforeTheLastWait(Change<EksSpec> change) {
    List<String> actions = new CopyOnWriteArrayList<>();
    List<String> before = new ArrayList<>();
    account.front.with(
        (request, next) -> {
          actions.add(request.action());
          return next.apply(request);
        },
        () -> {
          pools.apply(
              change,
              RunOptions.builder()
                  .listener(
                      event -> {
                        if (event.message().startsWith("Wait until the pool has")) {
                          before.addAll(actions);
                        }
                      })
                  .build());
        });
    assertThat(before).isNotEmpty();
    return before.stream().filter(action -> !action.contains("/updates/")).toList();
  }

  private static Map<String, String> autoscalerTags(String group) {
    String prefix = "k8s.io/cluster-autoscaler/node-template/";
    return account
        .direct
        .client(AutoScalingClient.class)
        .describeAutoScalingGroups(
            request -> request.autoScalingGroupNames(details(group).autoScalingGroups()))
        .autoScalingGroups()
        .get(0)
        .tags()
        .stream()
        .filter(tag -> tag.key().startsWith(prefix))
        .collect(toMap(tag -> tag.key().substring(prefix.length()), tag -> tag.value()));
  }
}
