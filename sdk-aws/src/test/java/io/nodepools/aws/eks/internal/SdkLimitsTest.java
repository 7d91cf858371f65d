package io.nodepools.aws.eks.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import com.sun.net.httpserver.HttpServer;
import io.nodepools.Amount;
import io.nodepools.NodepoolException;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.NodeRepair;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;

/** The refusals under an older AWS SDK, which is played by one that denies knowing any field. */
class SdkLimitsTest {
  private final SdkLimits older = new SdkLimits((model, field) -> false);
  private final Call call = Calls.inRealTime().background();
  private final AtomicInteger requests = new AtomicInteger();
  private volatile String reply = "";
  private HttpServer server;
  private AwsConnection aws;

  @BeforeEach
  void open() throws IOException {
    server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            requests.incrementAndGet();
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(reply.getBytes(UTF_8));
          }
        });
    server.start();
    aws =
        AwsConnection.builder()
            .region("eu-west-1")
            .credentials(() -> AwsBasicCredentials.create("test", "test"))
            .endpoint(URI.create("http://127.0.0.1:" + server.getAddress().getPort()))
            .build();
  }

  @AfterEach
  void close() {
    aws.close();
    server.stop(0);
  }

  @Test
  void aSpecMayOnlyTurnRepairOnOrOff() {
    older.checkSpec(EksSpec.managed().build());
    older.checkSpec(specWith(NodeRepair.builder()));
    older.checkSpec(specWith(NodeRepair.builder().enabled(false)));

    for (NodeRepair.Builder repair :
        List.of(
            NodeRepair.builder().maxUnhealthy(Amount.percent(20)),
            NodeRepair.builder().maxParallel(Amount.of(2)),
            NodeRepair.builder().addRule(NodeRepair.Rule.of("A", "b", 5, "Replace")))) {
      assertRefused("A nodeRepair with", "eks", () -> older.checkSpec(specWith(repair)));
    }
  }

  @Test
  void repairLimitsThatCannotBeReadAreNeitherComparedNorErased() {
    String group = "{\"nodegroup\": {\"nodeRepairConfig\": {\"enabled\": true, %s}}}";
    reply =
        group.formatted(
            "\"nodeRepairConfigOverrides\": [], \"maxParallelNodesRepairedCount\": null");
    older.checkRepair(call, aws, "prod", "web");

    reply = group.formatted("\"maxParallelNodesRepairedCount\": 2");
    assertRefused(
        "Group web has repair limits", "eks", () -> older.checkRepair(call, aws, "prod", "web"));
  }

  @Test
  void aMixedPolicyThatCannotBeReadIsNotWrittenBack() {
    reply = groupWith("", "<DistributionSegments></DistributionSegments>");
    older.checkMixedPolicy(call, aws, "web");

    reply = groupWith("<ImageId>ami-2</ImageId>", "");
    assertRefused("web has ImageId", "autoscaling", () -> older.checkMixedPolicy(call, aws, "web"));
    reply = groupWith("", "<DistributionSegments>\n<member/></DistributionSegments>");
    assertRefused(
        "web has DistributionSegments",
        "autoscaling",
        () -> older.checkMixedPolicy(call, aws, "web"));
  }

  @Test
  void theSdkThatWeBringHasNoLimitsAndCostsNoRequest() {
    SdkLimits.ACTUAL.checkSpec(specWith(NodeRepair.builder().maxParallel(Amount.of(2))));
    SdkLimits.ACTUAL.checkRepair(call, aws, "prod", "web");
    SdkLimits.ACTUAL.checkMixedPolicy(call, aws, "web");

    assertThat(requests).hasValue(0);
  }

  private static EksSpec specWith(NodeRepair.Builder repair) {
    return EksSpec.managed().nodeRepair(repair.build()).build();
  }

  private static String groupWith(String override, String distribution) {
    return """
    <DescribeAutoScalingGroupsResponse><DescribeAutoScalingGroupsResult>
      <AutoScalingGroups><member>
        <MixedInstancesPolicy>
          <LaunchTemplate><Overrides><member>%s</member></Overrides></LaunchTemplate>
          <InstancesDistribution>%s</InstancesDistribution>
        </MixedInstancesPolicy>
        <Instances><member><ImageId>ami-1</ImageId></member></Instances>
      </member></AutoScalingGroups>
    </DescribeAutoScalingGroupsResult></DescribeAutoScalingGroupsResponse>
    """
        .formatted(override, distribution);
  }

  private static void assertRefused(String feature, String artifact, ThrowingCallable use) {
    assertThatExceptionOfType(NodepoolException.class)
        .isThrownBy(use)
        .matches(refusal -> refusal.code() == NodepoolException.Code.UNSUPPORTED)
        .withMessageContaining(feature)
        .withMessageMatching(
            ".* needs AWS SDK 2[.\\d]+ or later, but software.amazon.awssdk:"
                + artifact
                + " is 2[.\\d]+.*");
  }
}
