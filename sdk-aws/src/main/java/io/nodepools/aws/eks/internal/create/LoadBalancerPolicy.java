package io.nodepools.aws.eks.internal.create;

import com.google.gson.JsonObject;
import io.nodepools.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What the AWS Load Balancer Controller may do. It changes and deletes only what carries its own
 * tag, wherever AWS can tell.
 */
final class LoadBalancerPolicy {
  private static final String ELB = "elasticloadbalancing";
  private static final String TAG = "Tag/elbv2.k8s.aws/cluster";
  private static final Map<String, String> TAGS_IT = Map.of("aws:Request" + TAG, "false");
  private static final Map<String, String> OWNS_IT = Map.of("aws:Resource" + TAG, "false");

  private LoadBalancerPolicy() {}

  static JsonObject document(String partition) {
    List<String> securityGroups = List.of("arn:" + partition + ":ec2:*:*:security-group/*");
    List<String> tagged =
        arns(partition, "targetgroup/*/*", "loadbalancer/net/*/*", "loadbalancer/app/*/*");
    Map<String, String> keepsItsTag = new TreeMap<>(OWNS_IT);
    keepsItsTag.put("aws:Request" + TAG, "true");
    return RolePolicies.document(
        when(
            allow("iam", "CreateServiceLinkedRole"),
            "StringEquals",
            Map.of("iam:AWSServiceName", ELB + ".amazonaws.com")),
        allow(
            "ec2",
            "DescribeAccountAttributes DescribeAddresses DescribeAvailabilityZones"
                + " DescribeCoipPools DescribeInstances DescribeInternetGateways DescribeIpamPools"
                + " DescribeNetworkInterfaces DescribeRouteTables DescribeSecurityGroups"
                + " DescribeSubnets DescribeTags DescribeVpcPeeringConnections DescribeVpcs"
                + " GetCoipPoolUsage GetSecurityGroupsForVpc"),
        allow(
            "ec2", "AuthorizeSecurityGroupIngress CreateSecurityGroup RevokeSecurityGroupIngress"),
        when(
            when(allow(securityGroups, "ec2", "CreateTags"), "Null", TAGS_IT),
            "StringEquals",
            Map.of("ec2:CreateAction", "CreateSecurityGroup")),
        when(allow(securityGroups, "ec2", "CreateTags DeleteTags"), "Null", keepsItsTag),
        when(allow("ec2", "DeleteSecurityGroup"), "Null", OWNS_IT),
        allow(
            ELB,
            "Describe* AddListenerCertificates CreateListener CreateRule DeleteListener DeleteRule"
                + " ModifyListener ModifyRule RemoveListenerCertificates SetRulePriorities"
                + " SetWebAcl"),
        when(allow(ELB, "CreateLoadBalancer CreateTargetGroup"), "Null", TAGS_IT),
        when(
            allow(
                ELB,
                "DeleteLoadBalancer DeleteTargetGroup ModifyCapacityReservation ModifyIpPools"
                    + " ModifyListenerAttributes ModifyLoadBalancerAttributes ModifyTargetGroup"
                    + " ModifyTargetGroupAttributes SetIpAddressType SetSecurityGroups SetSubnets"),
            "Null",
            OWNS_IT),
        when(
            when(allow(tagged, ELB, "AddTags"), "Null", TAGS_IT),
            "StringEquals",
            Map.of(ELB + ":CreateAction", List.of("CreateLoadBalancer", "CreateTargetGroup"))),
        when(allow(tagged, ELB, "AddTags RemoveTags"), "Null", keepsItsTag),
        allow(
            arns(
                partition,
                "listener/net/*/*/*",
                "listener/app/*/*/*",
                "listener-rule/net/*/*/*",
                "listener-rule/app/*/*/*"),
            ELB,
            "AddTags RemoveTags"),
        allow(arns(partition, "targetgroup/*/*"), ELB, "DeregisterTargets RegisterTargets"),
        allow("acm", "DescribeCertificate ListCertificates"),
        allow("cognito-idp", "DescribeUserPoolClient"),
        allow("iam", "GetServerCertificate ListServerCertificates"),
        allow(
            "shield", "CreateProtection DeleteProtection DescribeProtection GetSubscriptionState"),
        allow("waf-regional", "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"),
        allow("wafv2", "AssociateWebACL DisassociateWebACL GetWebACL GetWebACLForResource"));
  }

  private static List<String> arns(String partition, String... resources) {
    return Stream.of(resources)
        .map(resource -> "arn:" + partition + ":" + ELB + ":*:*:" + resource)
        .toList();
  }

  private static JsonObject allow(String service, String actions) {
    return RolePolicies.allow("*", service, actions);
  }

  private static JsonObject allow(List<String> resources, String service, String actions) {
    return RolePolicies.allow(resources, service, actions);
  }

  private static JsonObject when(JsonObject statement, String operator, Map<String, ?> keys) {
    JsonObject condition = Json.at(statement, "Condition");
    condition.asMap().putAll(Json.object(operator, keys).asMap());
    statement.add("Condition", condition);
    return statement;
  }
}
