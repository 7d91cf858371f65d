package io.nodepools.aws.eks;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.nodepools.Change;
import io.nodepools.NodepoolException.Code;
import io.nodepools.NodepoolOptions;
import io.nodepools.Size;
import io.nodepools.aws.internal.Ec2Parts;
import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.AwsFront.Reply;
import io.nodepools.aws.testing.Moto;
import io.nodepools.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import software.amazon.awssdk.services.autoscaling.AutoScalingClient;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.ec2.model.IpPermission;
import software.amazon.awssdk.services.ec2.model.SecurityGroup;
import software.amazon.awssdk.services.ec2.model.UserIdGroupPair;

/** Groups on reserved capacity, with special hardware, or outside the region's own zones. */
class CapacityIT extends InAnAccount {
  private static final String OUTPOST = "arn:aws:outposts:eu-west-1:123456789012:outpost/op-1";

  private final Ec2Client ec2 = account.direct.client(Ec2Client.class);
  private final AutoScalingClient scaling = account.direct.client(AutoScalingClient.class);
  private final Set<String> placementGroups = ConcurrentHashMap.newKeySet();

  @Test
  void givesAManagedGroupEfaKeepsItInANewSpecAndTakesItAwayAgain() {
    EksSpec.Builder spec =
        EksSpec.managed().addInstanceType("c6in.32xlarge").privateNetworking(true).efa(true);
    account.front.with(
        this::placementGroups,
        () -> {
          crashAfter("ec2:CreatePlacementGroup", () -> pools.create(group("efa", spec, 0)));
          List<AwsFront.Request> created = writesDuring(() -> pools.create(group("efa", spec, 0)));
          SecurityGroup made = efaSecurityGroups().get(0);
          List<AwsFront.Request> changed =
              writesDuring(() -> pools.updateSpec("efa", spec.volume(Volume.ofGiB(90)).build()));

          assertThat(Json.texts(bodyOf(created, "node-groups"), "subnets"))
              .containsExactly(account.privateSubnets.get(0));
          assertThat(List.of(templateData(created), templateData(changed)))
              .allSatisfy(
                  data ->
                      assertThat(data)
                          .containsEntry("NetworkInterface.1.DeviceIndex", "0")
                          .containsEntry("NetworkInterface.2.DeviceIndex", "1")
                          .containsEntry("NetworkInterface.2.NetworkCardIndex", "1")
                          .containsEntry("NetworkInterface.2.InterfaceType", "efa")
                          .containsEntry(
                              "NetworkInterface.2.SecurityGroupId.1", account.clusterGroup)
                          .containsEntry("NetworkInterface.2.SecurityGroupId.2", made.groupId())
                          .containsEntry("Placement.GroupName", placementGroups.iterator().next())
                          .doesNotContainKeys(
                              "SecurityGroupId.1", "NetworkInterface.3.DeviceIndex"));
          assertThat(List.of(made.ipPermissions(), made.ipPermissionsEgress()))
              .allSatisfy(
                  rules ->
                      assertThat(rules)
                          .filteredOn(rule -> rule.ipProtocol().equals("-1"))
                          .flatMap(IpPermission::userIdGroupPairs)
                          .map(UserIdGroupPair::groupId)
                          .containsExactly(made.groupId()));
          assertThat(daemonSet("aws-efa-k8s-device-plugin", ".affinity..values"))
              .isEqualTo("[\"c6in.32xlarge\"]");
          assertThat(daemonSet("aws-efa-k8s-device-plugin", ".containers[0].image"))
              .startsWith("602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/");

          pools.delete("efa");
        });

    assertThat(placementGroups).isEmpty();
    assertThat(efaSecurityGroups()).isEmpty();
  }

  @Test
  void putsEfaAndEnclavesIntoAStack() {
    NodepoolOptions<EksSpec> options =
        group(
            "hpc",
            EksSpec.selfManaged().addInstanceType("c5n.18xlarge").efa(true).enclaves(true),
            0);
    assertThat(
            EksNodepools.builder(account.eks)
                .withoutEfaDevicePlugin()
                .build()
                .plan(Change.create(options))
                .steps())
        .noneMatch(step -> step.contains("device plugin"));
    assertThat(pools.plan(Change.create(options)).steps())
        .anyMatch(step -> step.contains("EFA device plugin"));

    JsonObject resources = Json.at(Json.parseObject("template", templateFor(options)), "Resources");

    JsonObject data =
        Json.at(resources, "NodeGroupLaunchTemplate", "Properties", "LaunchTemplateData");
    assertThat(data.keySet()).doesNotContain("SecurityGroupIds");
    assertThat(Json.objects(data, "NetworkInterfaces"))
        .singleElement()
        .satisfies(
            card ->
                assertThat(Json.objects(card, "Groups"))
                    .map(id -> Json.text(id, "Ref"))
                    .containsExactly("SG", "EFASG"));
    assertThat(Json.text(data, "Placement", "GroupName", "Ref")).isIn(resources.keySet());
    assertThat(Json.isTrue(data, "EnclaveOptions", "Enabled")).isTrue();
    assertThat(Json.texts(resources, "NodeGroup", "Properties", "VPCZoneIdentifier")).hasSize(1);
  }

  @Test
  void namesTheTypeOfACapacityBlockInTheTemplateAlone() {
    EksSpec.Builder spec =
        EksSpec.managed()
            .addInstanceType("m5.xlarge")
            .capacityReservation("cr-1")
            .capacityBlock(true);

    List<AwsFront.Request> created = writesDuring(() -> pools.create(group("block", spec, 0)));
    spec.addAdditionalVolume(Volume.builder().device("/dev/sdb").snapshotId("snap-1").build());
    List<AwsFront.Request> changed = writesDuring(() -> pools.updateSpec("block", spec.build()));

    JsonObject sent = bodyOf(created, "node-groups");
    assertThat(Json.text(sent, "capacityType")).isEqualTo("CAPACITY_BLOCK");
    assertThat(sent.keySet()).doesNotContain("instanceTypes");
    assertThat(List.of(templateData(created), templateData(changed)))
        .allSatisfy(
            data ->
                assertThat(data)
                    .containsEntry("InstanceType", "m5.xlarge")
                    .containsEntry("InstanceMarketOptions.MarketType", "capacity-block")
                    .containsEntry(
                        "CapacityReservationSpecification.CapacityReservationTarget.CapacityReservationId",
                        "cr-1"));
    assertThat(templateData(changed))
        .containsEntry("BlockDeviceMapping.2.Ebs.SnapshotId", "snap-1");
  }

  @ParameterizedTest
  @EnumSource
  void suspendsProcessesOnceEvenAfterACrash(EksSpec.Kind kind) {
    EksSpec.Builder spec = kind == EksSpec.Kind.MANAGED ? EksSpec.managed() : EksSpec.selfManaged();
    NodepoolOptions<EksSpec> options =
        group("still", spec.suspendedProcesses(List.of("AZRebalance")), 0);
    crashAfter("eks:POST .*/node-groups|cloudformation:CreateStack", () -> pools.create(options));

    pools.create(options);

    String name = details("still").autoScalingGroups().get(0);
    assertThat(suspendedIn(name)).containsExactly("AZRebalance");
    scaling.resumeProcesses(
        request -> request.autoScalingGroupName(name).scalingProcesses("AZRebalance"));
    pools.scale("still", Size.of(0, 0, 6));
    assertThat(suspendedIn(name)).isEmpty();
  }

  @Test
  void findsTheSubnetsOfALocalZoneAndOfAnOutpost() {
    String zone = Moto.REGION + "c";
    String far =
        ec2.createSubnet(
                request ->
                    request.vpcId(account.vpc).cidrBlock("10.0.9.0/24").availabilityZone(zone))
            .subnet()
            .subnetId();
    AwsFront.StandIn describesFar =
        (request, next) -> {
          Reply reply = next.apply(request);
          return Reply.of(
              reply.status(),
              reply
                  .text()
                  .replace(
                      "<subnetId>" + far + "</subnetId>",
                      "<subnetId>" + far + "</subnetId><outpostArn>" + OUTPOST + "</outpostArn>")
                  .replace(
                      "<Outputs>",
                      "<Outputs><member><OutputKey>SubnetsLocalZonePrivate</OutputKey><OutputValue>"
                          + far
                          + "</OutputValue></member>"));
        };
    Supplier<EksSpec.Builder> inner = () -> EksSpec.selfManaged().privateNetworking(true);

    account.front.with(
        describesFar,
        () -> {
          assertThat(dryRun(inner.get()).subnets()).isEqualTo(account.privateSubnets);
          assertThat(dryRun(inner.get().addAvailabilityZone(zone)).subnets()).containsExactly(far);
          assertThat(dryRun(inner.get().outpostArn(OUTPOST)).subnets()).containsExactly(far);
          assertRefused(
              Code.INVALID_ARGUMENT,
              "is not on Outpost",
              () -> dryRun(inner.get().outpostArn(OUTPOST).subnets(account.privateSubnets)));
          assertRefused(
              Code.INVALID_ARGUMENT,
              "no private subnet on the Outpost",
              () -> dryRun(inner.get().outpostArn(OUTPOST + "0")));
        });
  }

  @Test
  void refusesTypesThatLackTheHardware() {
    assertRefused(
        Code.INVALID_ARGUMENT,
        "has no Elastic Fabric Adapter",
        () -> pools.create(group("a", EksSpec.managed().efa(true), 0)));
    assertRefused(
        Code.INVALID_ARGUMENT,
        "are not burstable",
        () -> pools.create(group("a", EksSpec.selfManaged().unlimitedCpuCredits(true), 0)));
    assertThat(
            templateFor(
                group(
                    "a",
                    EksSpec.selfManaged().addInstanceType("t3.large").unlimitedCpuCredits(true),
                    0)))
        .contains("\"CreditSpecification\":{\"CpuCredits\":\"unlimited\"}");
  }

  @Test
  void keepsEveryAddOnWithinIamsLimits() {
    NodeIam.Builder iam = NodeIam.builder();
    Stream.of(NodeIam.AddOn.values()).forEach(iam::addAddOn);

    JsonObject role =
        Json.at(
            Json.parseObject(
                "template", templateFor(group("all", EksSpec.selfManaged().iam(iam.build()), 0))),
            "Resources",
            "NodeInstanceRole",
            "Properties");

    assertThat(Json.texts(role, "ManagedPolicyArns")).hasSizeLessThanOrEqualTo(10);
    assertThat(
            Json.objects(role, "Policies").stream()
                .map(policy -> policy.get("PolicyDocument").toString())
                .collect(joining()))
        .contains("fsx:*", "elasticloadbalancing:CreateLoadBalancer")
        .hasSizeLessThanOrEqualTo(10_240);
  }

  private static EksSpec dryRun(EksSpec.Builder spec) {
    return EksNodepools.dryRun(account.eks, List.of(group("far", spec, 0)), NameFilter.all())
        .nodepools()
        .get(0)
        .spec();
  }

  /** The data of the launch template version that these requests made. */
  private static Map<String, String> templateData(List<AwsFront.Request> requests) {
    return requests.stream()
        .filter(request -> request.action().startsWith("ec2:CreateLaunchTemplate"))
        .flatMap(request -> request.form().entrySet().stream())
        .filter(field -> field.getKey().startsWith("LaunchTemplateData."))
        .collect(
            toMap(field -> field.getKey().replace("LaunchTemplateData.", ""), Map.Entry::getValue));
  }

  private List<String> suspendedIn(String scalingGroup) {
    return scaling
        .describeAutoScalingGroups(request -> request.autoScalingGroupNames(scalingGroup))
        .autoScalingGroups()
        .get(0)
        .suspendedProcesses()
        .stream()
        .map(process -> process.processName())
        .toList();
  }

  private List<SecurityGroup> efaSecurityGroups() {
    return ec2.describeSecurityGroups(
            request ->
                request.filters(Ec2Parts.filter("tag:nodepools.io/group", account.name + "/efa")))
        .securityGroups();
  }

  /** moto has no placement groups. */
  private Reply placementGroups(AwsFront.Request request, Function<AwsFront.Request, Reply> next) {
    String name = request.form().get("GroupName");
    return switch (request.action()) {
      case "ec2:CreatePlacementGroup" ->
          placementGroups.add(name)
              ? Reply.of(200, "<Response/>")
              : Reply.refusal(request, 400, "InvalidPlacementGroup.Duplicate", name);
      case "ec2:DeletePlacementGroup" ->
          placementGroups.remove(name)
              ? Reply.of(200, "<Response/>")
              : Reply.refusal(request, 400, "InvalidPlacementGroup.Unknown", name);
      case "ec2:DescribePlacementGroups" ->
          Reply.of(
              200,
              placementGroups.stream()
                  .filter(request.form()::containsValue)
                  .map(found -> "<item><groupName>" + found + "</groupName></item>")
                  .collect(
                      joining(
                          "", "<Response><placementGroupSet>", "</placementGroupSet></Response>")));
      default -> next.apply(request);
    };
  }
}
