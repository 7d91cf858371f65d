package io.nodepools.aws.kops.internal.cloud;

import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.internal.Aws;
import io.nodepools.spi.Call;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.elasticloadbalancingv2.ElasticLoadBalancingV2Client;
import software.amazon.awssdk.services.elasticloadbalancingv2.model.LoadBalancer;
import software.amazon.awssdk.services.elasticloadbalancingv2.model.TargetDescription;
import software.amazon.awssdk.services.elasticloadbalancingv2.model.TargetHealthDescription;
import software.amazon.awssdk.services.elasticloadbalancingv2.model.TargetHealthStateEnum;

/** The target groups and classic load balancers that an Auto Scaling group is attached to. */
final class LoadBalancers {
  /** How kops starts the name of the API's load balancer. */
  private static final String API_PREFIX = "api-";

  private final AwsConnection aws;
  private final AutoScalingGroup group;

  LoadBalancers(AwsConnection aws, AutoScalingGroup group) {
    this.aws = aws;
    this.group = group;
  }

  /** Deregisters these instances, and waits until no load balancer has a connection to them. */
  void deregister(Call call, Set<String> instances) {
    for (String arn : group.targetGroupARNs()) {
      List<TargetDescription> targets =
          targets(call, arn, instances).stream().map(TargetHealthDescription::target).toList();
      if (!targets.isEmpty()) {
        Aws.write(
            call,
            "elasticloadbalancing:DeregisterTargets",
            () ->
                client()
                    .deregisterTargets(request -> request.targetGroupArn(arn).targets(targets)));
      }
    }
    for (String name : group.loadBalancerNames()) {
      classic().instanceStates(call, name).keySet().stream()
          .filter(instances::contains)
          .forEach(id -> classic().deregister(call, name, id));
    }
    call.await(
        "the load balancers have let go",
        () -> stillServing(call, instances).map(name -> "still draining from " + name));
  }

  /** Registers an instance as Auto Scaling does, on each target group's own port. */
  void register(Call call, String instance) {
    TargetDescription target = TargetDescription.builder().id(instance).build();
    for (String arn : group.targetGroupARNs()) {
      Aws.write(
          call,
          "elasticloadbalancing:RegisterTargets",
          () -> client().registerTargets(request -> request.targetGroupArn(arn).targets(target)));
    }
    group.loadBalancerNames().forEach(name -> classic().register(call, name, instance));
  }

  /** The host name of the load balancer that kops made for the API. */
  Optional<String> apiHost(Call call) {
    List<String> arns =
        group.targetGroupARNs().isEmpty()
            ? List.of()
            : Aws.read(
                    call,
                    "elasticloadbalancing:DescribeTargetGroups",
                    () ->
                        client()
                            .describeTargetGroups(
                                request -> request.targetGroupArns(group.targetGroupARNs())))
                .targetGroups()
                .stream()
                .flatMap(targets -> targets.loadBalancerArns().stream())
                .distinct()
                .toList();
    List<LoadBalancer> balancers =
        arns.isEmpty()
            ? List.of()
            : Aws.read(
                    call,
                    "elasticloadbalancing:DescribeLoadBalancers",
                    () -> client().describeLoadBalancers(request -> request.loadBalancerArns(arns)))
                .loadBalancers();
    return balancers.stream()
        .filter(balancer -> balancer.loadBalancerName().startsWith(API_PREFIX))
        .map(LoadBalancer::dnsName)
        .findFirst()
        .or(
            () ->
                group.loadBalancerNames().stream()
                    .filter(name -> name.startsWith(API_PREFIX))
                    .findFirst()
                    .flatMap(name -> classic().dnsName(call, name)));
  }

  private Optional<String> stillServing(Call call, Set<String> instances) {
    Predicate<Map.Entry<String, String>> serving =
        state -> instances.contains(state.getKey()) && state.getValue().equals("InService");
    return group.targetGroupARNs().stream()
        .filter(
            arn ->
                targets(call, arn, instances).stream()
                    .anyMatch(
                        target -> target.targetHealth().state() != TargetHealthStateEnum.UNUSED))
        .findFirst()
        .or(
            () ->
                group.loadBalancerNames().stream()
                    .filter(
                        name ->
                            classic().instanceStates(call, name).entrySet().stream()
                                .anyMatch(serving))
                    .findFirst());
  }

  private List<TargetHealthDescription> targets(Call call, String arn, Set<String> instances) {
    return Aws.read(
            call,
            "elasticloadbalancing:DescribeTargetHealth",
            () -> client().describeTargetHealth(request -> request.targetGroupArn(arn)))
        .targetHealthDescriptions()
        .stream()
        .filter(target -> instances.contains(target.target().id()))
        .toList();
  }

  private ClassicLoadBalancers classic() {
    return new ClassicLoadBalancers(client());
  }

  private ElasticLoadBalancingV2Client client() {
    return aws.client(ElasticLoadBalancingV2Client.class);
  }
}
