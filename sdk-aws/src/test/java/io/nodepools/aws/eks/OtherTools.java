package io.nodepools.aws.eks;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.nodepools.aws.eks.standin.Account;
import io.nodepools.internal.Json;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import software.amazon.awssdk.services.cloudformation.CloudFormationClient;
import software.amazon.awssdk.services.cloudformation.model.Tag;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.eks.model.CreateNodegroupRequest;

/** Makes groups as eksctl, Terraform and the console leave them. */
final class OtherTools {
  private final Account account;

  OtherTools(Account account) {
    this.account = account;
  }

  /** A managed group at 1.33 with one node, made through the API. */
  void managed(String name, Consumer<CreateNodegroupRequest.Builder> settings) {
    String role = account.role(name + UUID.randomUUID().toString().substring(0, 6));
    account
        .aws
        .client(EksClient.class)
        .createNodegroup(
            request ->
                settings.accept(
                    request
                        .clusterName(account.name)
                        .nodegroupName(name)
                        .nodeRole(role)
                        .version("1.33")
                        .subnets(account.publicSubnets)
                        .instanceTypes("t3.medium")
                        .scalingConfig(size -> size.minSize(0).desiredSize(1).maxSize(5))));
    Account.await(() -> Json.text(account.managed.describe(name), "status").equals("ACTIVE"));
  }

  /** eksctl's stack of a managed group at 1.33 with one node. */
  void managedStack(String name, String amiType, Map<String, Object> more) {
    JsonObject group =
        Json.object(
            "ClusterName",
            account.name,
            "NodegroupName",
            name,
            "NodeRole",
            account.role(name),
            "AmiType",
            amiType,
            "Version",
            "1.33",
            "InstanceTypes",
            List.of("m5.large"),
            "Subnets",
            account.publicSubnets,
            "ScalingConfig",
            Json.object("MinSize", 0, "DesiredSize", 1, "MaxSize", 5),
            "Labels",
            Map.of("alpha.eksctl.io/nodegroup-name", name),
            "Tags",
            Map.of("alpha.eksctl.io/nodegroup-type", "managed"));
    group.asMap().putAll(Json.at(Json.object("more", more), "more").asMap());
    stack(
        name,
        "managed",
        Json.object(
            "Resources",
            Json.object(
                "ManagedNodeGroup",
                Json.object("Type", "AWS::EKS::Nodegroup", "Properties", group))));
  }

  /** eksctl's stack of a self-managed group with one node, which aws-auth admits. */
  void selfManagedStack(String name, String role, String image) {
    String userData =
        """
        MIME-Version: 1.0
        Content-Type: multipart/mixed; boundary=b

        --b
        Content-Type: application/node.eks.aws

        apiVersion: node.eks.aws/v1alpha1
        kind: NodeConfig
        spec:
          kubelet:
            flags:
            - --node-labels=alpha.eksctl.io/cluster-name=%s,alpha.eksctl.io/nodegroup-name=%s,team=a

        --b--
        """
            .formatted(account.name, name);
    JsonObject data =
        Json.object(
            "ImageId",
            image,
            "InstanceType",
            "m5.large",
            "UserData",
            Base64.getEncoder().encodeToString(userData.getBytes(UTF_8)));
    stack(
        name,
        "unmanaged",
        Json.object(
            "Resources",
                Json.object(
                    "NodeGroupLaunchTemplate",
                        Json.object(
                            "Type",
                            "AWS::EC2::LaunchTemplate",
                            "Properties",
                            Json.object(
                                "LaunchTemplateName",
                                account.stackName(name),
                                "LaunchTemplateData",
                                data)),
                    "NodeGroup",
                        Json.object(
                            "Type",
                            "AWS::AutoScaling::AutoScalingGroup",
                            "Properties",
                            Json.object(
                                "MinSize",
                                "0",
                                "DesiredCapacity",
                                "1",
                                "MaxSize",
                                "5",
                                "Tags",
                                List.of(),
                                "VPCZoneIdentifier",
                                account.publicSubnets,
                                "LaunchTemplate",
                                Json.object(
                                    "LaunchTemplateName",
                                    account.stackName(name),
                                    "Version",
                                    "1")))),
            "Outputs", Json.object("InstanceRoleARN", Json.object("Value", role))));
  }

  static String mapping(String role) {
    return "- rolearn: "
        + role
        + "\n"
        + "  username: system:node:{{EC2PrivateDNSName}}\n"
        + "  groups: [system:bootstrappers, system:nodes]\n";
  }

  private void stack(String name, String type, JsonObject template) {
    stack(
        name,
        Map.of(
            "alpha.eksctl.io/cluster-name",
            account.name,
            "alpha.eksctl.io/nodegroup-name",
            name,
            "alpha.eksctl.io/nodegroup-type",
            type),
        template);
  }

  void stack(String name, Map<String, String> tagged, JsonObject template) {
    CloudFormationClient client = account.aws.client(CloudFormationClient.class);
    List<Tag> tags =
        tagged.entrySet().stream()
            .map(tag -> Tag.builder().key(tag.getKey()).value(tag.getValue()).build())
            .toList();
    client.createStack(
        request ->
            request
                .stackName(account.stackName(name))
                .templateBody(template.toString())
                .tags(tags)
                .enableTerminationProtection(true));
    Account.await(
        () ->
            client
                .describeStacks(request -> request.stackName(account.stackName(name)))
                .stacks()
                .get(0)
                .stackStatusAsString()
                .endsWith("_COMPLETE"));
  }
}
