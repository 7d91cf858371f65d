package io.nodepools.aws.testing;

import io.nodepools.PoolNode;
import java.util.List;
import java.util.regex.Pattern;

/** Spreads an Auto Scaling group's instances over zones a and b, which moto does not do. */
public final class TwoZones {
  private TwoZones() {}

  public static AwsFront.StandIn withInFirst(List<PoolNode> inFirst) {
    return (request, next) -> {
      AwsFront.Reply reply = next.apply(request);
      return request.action().equals("autoscaling:DescribeAutoScalingGroups")
          ? AwsFront.Reply.of(reply.status(), spread(reply.text(), inFirst))
          : reply;
    };
  }

  private static String spread(String groups, List<PoolNode> inFirst) {
    return Pattern.compile("<InstanceId>([^<]*)</InstanceId>")
        .matcher(groups.replaceAll("<AvailabilityZone>[^<]*</AvailabilityZone>", ""))
        .replaceAll(
            found ->
                "$0<AvailabilityZone>"
                    + (inFirst.stream().anyMatch(node -> node.id().equals(found.group(1)))
                        ? "a"
                        : "b")
                    + "</AvailabilityZone>")
        .replaceAll(
            "(?s)<AvailabilityZones>.*?</AvailabilityZones>",
            "<AvailabilityZones><member>a</member><member>b</member></AvailabilityZones>");
  }
}
