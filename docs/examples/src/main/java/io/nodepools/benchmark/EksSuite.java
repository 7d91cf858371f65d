package io.nodepools.benchmark;

import static java.util.stream.Collectors.joining;

import com.google.gson.JsonObject;
import com.sun.net.httpserver.HttpExchange;
import io.nodepools.Change;
import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.RunOptions;
import io.nodepools.Summary;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.eks.EksCluster;
import io.nodepools.aws.eks.EksNodepools;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;

/**
 * What listing, getting and scaling cost, against canned replies of an AWS that takes 50 ms over
 * each.
 */
final class EksSuite {
  private static final int GROUPS = 100;
  private static final int ROUNDS = 3;
  private static final int NODES = 4;
  private static final String MANAGED = "managed-0";
  private static final String SELF_MANAGED = "self-0";

  private int stacks;

  private EksSuite() {}

  static void run() throws IOException {
    EksSuite account = new EksSuite();
    try (SlowServer server = new SlowServer(account::reply);
        AwsConnection aws =
            AwsConnection.builder()
                .region("eu-west-1")
                .endpoint(server.address())
                .credentials(
                    StaticCredentialsProvider.create(
                        AwsBasicCredentials.create("benchmark", "benchmark")))
                .build();
        EksCluster cluster = EksCluster.builder("c").aws(aws).withoutClusterAccess().build();
        Nodepools<EksSpec> pools =
            EksNodepools.builder(cluster).lock(LockOptions.withoutLock()).build()) {
      RunOptions unawaited = RunOptions.builder().detach(true).build();
      for (int stacks : List.of(1, 500)) {
        account.setStacks(stacks);
        for (String group : List.of(MANAGED, SELF_MANAGED)) {
          String of = group + " among " + Text.count(stacks, "stack");
          Timings.atMost("calls to get " + of, server.requestsDuring(() -> pools.nodes(group)), 8);
          Timings.atMost(
              "calls to scale out " + of,
              server.requestsDuring(() -> pools.apply(Change.scale(group, NODES + 3), unawaited)),
              8);
          Timings.atMost(
              "calls to remove 3 nodes of " + of,
              server.requestsDuring(
                  () -> pools.apply(Change.scale(group, NODES - 3).withoutDrain(), unawaited)),
              8 + 3);
        }
      }

      account.setStacks(GROUPS / 2);
      List<String> names = pools.list().stream().map(Summary::name).toList();
      Checks.that(names.size() == GROUPS, "listing", names, "is incomplete");
      Timings timings = new Timings();
      Timings.interleave(
          ROUNDS,
          List.of(
              () -> timings.time("listing", pools::list),
              () -> timings.time("one at a time", () -> names.forEach(pools::nodes))));
      timings.print();
      Timings.atLeast(
          "one at a time / listing, " + GROUPS + " groups",
          timings.median("one at a time") / timings.median("listing"),
          5);
    }
  }

  private synchronized void setStacks(int count) {
    stacks = count;
  }

  private synchronized int stacks() {
    return stacks;
  }

  private String reply(HttpExchange exchange, String body) {
    String[] path = exchange.getRequestURI().getPath().split("/", -1);
    if (path[1].equals("clusters")) {
      return eks(path).toString();
    }
    String action = body.replaceAll("(?s).*Action=(\\w+).*", "$1");
    Matcher group = Pattern.compile("(managed|self)-[0-9]+").matcher(body);
    Optional<String> named = group.find() ? Optional.of(group.group()) : Optional.empty();
    String result =
        switch (action) {
          case "DescribeStacks" ->
              named
                  .map(Stream::of)
                  .orElseGet(() -> IntStream.range(0, stacks()).mapToObj(index -> "self-" + index))
                  .filter(name -> name.startsWith("self"))
                  .map(EksSuite::stack)
                  .collect(joining("", "<Stacks>", "</Stacks>"));
          case "DescribeAutoScalingGroups" ->
              "<AutoScalingGroups>" + scalingGroup(named.orElseThrow()) + "</AutoScalingGroups>";
          default -> "";
        };
    return switch (action) {
      case "DescribeLaunchTemplateVersions" ->
          "<R><launchTemplateVersionSet><item><launchTemplateId>lt-"
              + named.orElseThrow()
              + "</launchTemplateId><versionNumber>1</versionNumber><launchTemplateData><imageId>ami-1</imageId></launchTemplateData></item></launchTemplateVersionSet></R>";
      case "DescribeImages" ->
          "<R><imagesSet><item><imageId>ami-1</imageId></item></imagesSet></R>";
      default -> "<R><" + action + "Result>" + result + "</" + action + "Result></R>";
    };
  }

  private static JsonObject eks(String[] path) {
    return switch (path.length) {
      case 3 -> Json.object("cluster", Json.object("name", "c", "arn", "c", "version", "1.34"));
      case 4 ->
          Json.object(
              "nodegroups",
              IntStream.range(0, GROUPS / 2).mapToObj(index -> "managed-" + index).toList());
      case 5 ->
          Json.object(
              "nodegroup",
              Json.object(
                  "nodegroupName",
                  path[4],
                  "status",
                  "ACTIVE",
                  "nodeRole",
                  "arn:aws:iam::1:role/nodes",
                  "instanceTypes",
                  List.of("m5.large"),
                  "scalingConfig",
                  Json.object("minSize", 0, "desiredSize", NODES, "maxSize", 9),
                  "resources",
                  Json.object("autoScalingGroups", List.of(Json.object("name", path[4])))));
      default -> Json.object("update", Json.object("id", "1"));
    };
  }

  private static String stack(String group) {
    return "<member><StackName>eksctl-c-nodegroup-%1$s</StackName><StackId>%1$s</StackId><StackStatus>CREATE_COMPLETE</StackStatus><Tags>"
            .formatted(group)
        + "<member><Key>alpha.eksctl.io/cluster-name</Key><Value>c</Value></member><member><Key>alpha.eksctl.io/nodegroup-name</Key><Value>"
        + group
        + "</Value></member></Tags></member>";
  }

  private static String scalingGroup(String group) {
    String template =
        "<LaunchTemplate><LaunchTemplateId>lt-"
            + group
            + "</LaunchTemplateId><Version>1</Version></LaunchTemplate>";
    return "<member><AutoScalingGroupName>"
        + group
        + "</AutoScalingGroupName><MinSize>0</MinSize><MaxSize>9</MaxSize><DesiredCapacity>"
        + NODES
        + "</DesiredCapacity>"
        + template
        + IntStream.range(0, NODES)
            .mapToObj(
                index ->
                    "<member><InstanceId>i-"
                        + index
                        + "</InstanceId><LifecycleState>InService</LifecycleState>"
                        + template
                        + "</member>")
            .collect(joining("", "<Instances>", "</Instances></member>"));
  }
}
