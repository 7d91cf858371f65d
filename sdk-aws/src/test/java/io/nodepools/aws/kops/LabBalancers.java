package io.nodepools.aws.kops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.Moto;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import software.amazon.awssdk.services.elasticloadbalancingv2.ElasticLoadBalancingV2Client;

/** Load balancers in front of a lab's groups. */
final class LabBalancers {
  private final Lab lab;

  LabBalancers(Lab lab) {
    this.lab = lab;
  }

  void attachTargetGroup(String group) {
    String vpc = lab.ec2.describeVpcs().vpcs().get(0).vpcId();
    String arn =
        Moto.shared()
            .direct()
            .client(ElasticLoadBalancingV2Client.class)
            .createTargetGroup(
                request -> request.name(nameFor(group)).protocol("TCP").port(443).vpcId(vpc))
            .targetGroups()
            .get(0)
            .targetGroupArn();
    lab.autoScaling.attachLoadBalancerTargetGroups(
        request -> request.autoScalingGroupName(lab.scalingGroupName(group)).targetGroupARNs(arn));
  }

  void attachClassic(String group) {
    classic(
        "CreateLoadBalancer&AvailabilityZones.member.1=eu-west-1a&Listeners.member.1.Protocol=TCP"
            + "&Listeners.member.1.LoadBalancerPort=443&Listeners.member.1.InstancePort=443",
        group);
    // moto deregisters only what was registered by name.
    classic(
        "RegisterInstancesWithLoadBalancer&Instances.member.1.InstanceId="
            + lab.instances(group).get(0),
        group);
    lab.autoScaling.attachLoadBalancers(
        request ->
            request
                .autoScalingGroupName(lab.scalingGroupName(group))
                .loadBalancerNames(nameFor(group)));
  }

  private void classic(String action, String group) {
    String form = "Version=2012-06-01&LoadBalancerName=" + nameFor(group) + "&Action=" + action;
    Map<String, List<String>> headers =
        Map.of(
            "Content-Type", List.of("application/x-www-form-urlencoded"),
            "Authorization",
                List.of(
                    "AWS4-HMAC-SHA256 Credential=testing/20200101/"
                        + Moto.REGION
                        + "/elasticloadbalancing/aws4_request, SignedHeaders=host, Signature=0"));
    assertThat(
            Moto.shared()
                .forward(new AwsFront.Request("POST", "/", headers, form.getBytes(UTF_8)))
                .status())
        .isEqualTo(200);
  }

  /**
   * moto lets go of a target at once. This reports it as draining twice more, and runs {@code
   * meanwhile} each time.
   */
  void drainSlowly(String instance, Runnable meanwhile) {
    AtomicInteger pollsLeft = new AtomicInteger();
    String draining =
        "<TargetHealthDescriptions><member><Target><Id>"
            + instance
            + "</Id></Target><TargetHealth><State>draining</State></TargetHealth></member></TargetHealthDescriptions>";
    lab.front.add(
        (request, next) -> {
          if (request.action().endsWith("DeregisterTargets")) {
            pollsLeft.set(2);
          } else if (request.action().endsWith("DescribeTargetHealth")
              && pollsLeft.getAndDecrement() > 0) {
            meanwhile.run();
            return AwsFront.Reply.result(request, draining);
          }
          return next.apply(request);
        });
  }

  private String nameFor(String group) {
    return "api-" + group + "-" + lab.name.substring(0, 8);
  }
}
