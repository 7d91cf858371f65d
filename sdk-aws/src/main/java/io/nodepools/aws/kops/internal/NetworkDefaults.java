package io.nodepools.aws.kops.internal;

import static java.util.Comparator.comparing;

import com.google.gson.JsonObject;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.internal.Aws;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Ipv4Range;
import io.nodepools.internal.Json;
import io.nodepools.spi.Call;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.ec2.model.Subnet;

/**
 * Gives a cluster on AWS the address ranges that kops would. The split must be kops's own, or a
 * cluster that it has already applied would have its subnets replaced.
 */
public final class NetworkDefaults {
  private static final String USUAL_NETWORK = "172.20.0.0/16";
  private static final String NETWORK = "spec.networkCIDR";
  private static final String NOT_MASQUERADED = "spec.nonMasqueradeCIDR";
  private static final int EIGHTHS = 3;

  private final Call call;
  private final AwsConnection aws;

  public NetworkDefaults(Call call, AwsConnection aws) {
    this.call = call;
    this.aws = aws;
  }

  public Tree assign(Tree cluster) {
    String cloud = cluster.text("spec.cloudProvider").orElse("");
    Checks.that(cloud.equals("aws"), "cloudProvider", cloud, "must be aws");
    Optional<String> vpc = cluster.text("spec.networkID");
    Tree assigned = cluster;
    if (cluster.text(NETWORK).isEmpty()) {
      String network = vpc.map(this::rangeOf).orElse(USUAL_NETWORK);
      assigned = cluster.with(NETWORK, network);
      // kops does this only when it chooses the network's range, which it now never will.
      if (cluster.has("spec.networking.amazonvpc")
          && !cluster.text(NOT_MASQUERADED).equals(Optional.of("::/0"))) {
        assigned = assigned.with(NOT_MASQUERADED, network);
      }
    }
    List<JsonObject> subnets = cluster.items("spec.subnets").stream().map(Tree::toJson).toList();
    if (vpc.isPresent()) {
      subnets.stream()
          .filter(subnet -> has(subnet, "id") && (lacksRange(subnet) || !has(subnet, "zone")))
          .forEach(subnet -> describe(vpc.get(), subnet));
    }
    if (subnets.stream().anyMatch(NetworkDefaults::lacksRange)) {
      divide(Ipv4Range.parse("networkCIDR", assigned.text(NETWORK).orElseThrow()), subnets);
    }
    return subnets.isEmpty() ? assigned : assigned.with("spec.subnets", subnets);
  }

  private String rangeOf(String vpc) {
    return Aws.read(
            call,
            "ec2:DescribeVpcs",
            () -> aws.client(Ec2Client.class).describeVpcs(request -> request.vpcIds(vpc)))
        .vpcs()
        .get(0)
        .cidrBlock();
  }

  private void describe(String vpc, JsonObject subnet) {
    String id = Json.text(subnet, "id");
    Subnet found =
        Aws.read(
                call,
                "ec2:DescribeSubnets",
                () -> aws.client(Ec2Client.class).describeSubnets(request -> request.subnetIds(id)))
            .subnets()
            .get(0);
    Checks.that(found.vpcId().equals(vpc), "subnet", id, "is not in " + vpc);
    Checks.that(
        found.cidrBlock() != null || !lacksRange(subnet), "subnet", id, "has no IPv4 range");
    if (found.cidrBlock() != null) {
      settle(subnet, "cidr", found.cidrBlock());
    }
    settle(subnet, "zone", found.availabilityZone());
  }

  private static void settle(JsonObject subnet, String key, String actual) {
    String given = Json.optionalText(subnet, key).orElse(actual);
    Checks.that(
        given.equals(actual),
        key,
        given,
        "of subnet " + Json.text(subnet, "id") + " is " + actual + " in EC2");
    subnet.addProperty(key, actual);
  }

  /** Each subnet gets an equal part, by zone. The utility subnets share the first part. */
  private static void divide(Ipv4Range network, List<JsonObject> all) {
    List<JsonObject> inside =
        all.stream()
            .filter(subnet -> range(subnet).map(own -> own.startsIn(network)).orElse(true))
            .sorted(comparing(subnet -> Json.text(subnet, "zone")))
            .toList();
    List<Ipv4Range> taken = inside.stream().flatMap(subnet -> range(subnet).stream()).toList();
    List<JsonObject> utility = inside.stream().filter(NetworkDefaults::isUtility).toList();
    List<JsonObject> others = inside.stream().filter(subnet -> !isUtility(subnet)).toList();
    int parts = others.size() + (utility.isEmpty() ? 0 : 1);
    int bits = Math.min(EIGHTHS, Integer.SIZE - Integer.numberOfLeadingZeros(parts - 1));
    Iterator<Ipv4Range> free =
        network.split(bits).stream()
            .filter(part -> taken.stream().noneMatch(part::overlaps))
            .iterator();
    if (!utility.isEmpty()) {
      handOut(free.hasNext() ? free.next().split(EIGHTHS).iterator() : free, utility);
    }
    handOut(free, others);
  }

  private static void handOut(Iterator<Ipv4Range> free, List<JsonObject> subnets) {
    for (JsonObject subnet : subnets) {
      if (lacksRange(subnet)) {
        Checks.that(
            free.hasNext(),
            "subnet",
            Json.text(subnet, "name"),
            "finds no free part of the network; give it a cidr");
        subnet.addProperty("cidr", free.next().toString());
      }
    }
  }

  private static Optional<Ipv4Range> range(JsonObject subnet) {
    return Json.optionalText(subnet, "cidr").map(text -> Ipv4Range.parse("cidr", text));
  }

  private static boolean isUtility(JsonObject subnet) {
    String type = Json.text(subnet, "type");
    Checks.that(
        type.matches("Public|Private|DualStack|Utility"),
        "subnet type",
        type,
        "must be Public, Private, DualStack or Utility");
    return type.equals("Utility");
  }

  private static boolean lacksRange(JsonObject subnet) {
    return !has(subnet, "cidr")
        && !(has(subnet, "ipv6CIDR") && Json.text(subnet, "type").equals("Private"));
  }

  private static boolean has(JsonObject subnet, String key) {
    return Json.optionalText(subnet, key).isPresent();
  }
}
