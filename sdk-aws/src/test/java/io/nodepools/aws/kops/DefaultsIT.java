package io.nodepools.aws.kops;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException.Code;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.Moto;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import software.amazon.awssdk.services.ec2.Ec2Client;

/** The values that kops takes from the cloud and from its release channel. */
class DefaultsIT {
  private static final String CHANNEL =
      """
      spec:
        kopsVersions:
        - range: ">=1.35.0-alpha.1"
          kubernetesVersion: 1.35.8
        - range: ">=1.34.0-alpha.1 <1.34.5"
          kubernetesVersion: 1.34.11
        - range: "<1.30.0"
      """;

  private final AwsConnection aws = Moto.shared().direct();

  @TempDir Path directory;

  /** Each subnet is its zone's letter, its type and perhaps a range, and then come the results. */
  static Stream<Arguments> layouts() {
    return Stream.of(
        Arguments.of("a Public", "0.0/16"),
        Arguments.of("c Public, a Public, b Public", "128.0/18 0.0/18 64.0/18"),
        Arguments.of(
            "b Private, a Private, b Utility, a Utility", "128.0/18 64.0/18 8.0/21 0.0/21"),
        Arguments.of("a Public 172.20.0.0/20, b Public", "0.0/20 128.0/17"),
        Arguments.of(
            "a Public, a Private, b Public, b Private, c Public",
            "0.0/19 32.0/19 64.0/19 96.0/19 128.0/19"));
  }

  @ParameterizedTest
  @MethodSource("layouts")
  void splitsTheNetworkAmongTheSubnets(String layout, String ranges) {
    KopsCluster cluster = cluster(layout).build().withNetworkDefaults(aws);

    assertThat(cluster.networkCidr()).contains("172.20.0.0/16");
    assertThat(subnets(cluster, "cidr"))
        .isEqualTo(Stream.of(ranges.split(" ", -1)).map(range -> "172.20." + range).toList());
    assertThat(cluster.withNetworkDefaults(aws)).isEqualTo(cluster);
  }

  @ParameterizedTest
  @MethodSource("layouts")
  @EnabledIfSystemProperty(named = "peer.kops", matches = ".+")
  void kopsSplitsItAlike(String layout) throws Exception {
    KopsCluster bare =
        cluster(layout)
            .putField("channel", "none")
            .putField("networking.amazonvpc", Map.of())
            .build();
    Path file = Files.writeString(directory.resolve("cluster.yaml"), bare.toYaml());
    URI state = Files.createDirectory(directory.resolve("state")).toUri();
    try (AwsFront front = new AwsFront();
        KopsStore store = KopsStore.open(state)) {

      new RealKops(directory, state.toString(), bare.name(), RealKops.behind(front))
          .run("create", "-f", file.toString());

      KopsCluster theirs = store.getCluster(bare.name());
      KopsCluster ours = bare.withNetworkDefaults(aws);
      assertThat(List.of("subnets", "networkCIDR", "nonMasqueradeCIDR"))
          .allSatisfy(
              field -> assertThat(ours.field(field)).isPresent().isEqualTo(theirs.field(field)));
    }
  }

  @Test
  void asksEc2AboutASharedNetwork() {
    Ec2Client ec2 = aws.client(Ec2Client.class);
    String vpc = ec2.createVpc(request -> request.cidrBlock("10.7.0.0/16")).vpc().vpcId();
    String id =
        ec2.createSubnet(
                request ->
                    request.vpcId(vpc).cidrBlock("10.7.1.0/24").availabilityZone("eu-west-1b"))
            .subnet()
            .subnetId();
    KopsCluster.Builder shared =
        cluster("a Public").putField("networkID", vpc).putField("networking.amazonvpc", Map.of());

    KopsCluster cluster =
        shared
            .putField("subnets", List.of(Map.of("name", "old", "id", id, "type", "Public")))
            .addSubnet("new", "eu-west-1a", "Public")
            .build()
            .withNetworkDefaults(aws);

    assertThat(cluster.networkCidr()).contains("10.7.0.0/16");
    assertThat(cluster.field("nonMasqueradeCIDR")).contains("10.7.0.0/16");
    assertThat(subnets(cluster, "cidr")).containsExactly("10.7.1.0/24", "10.7.128.0/17");
    assertThat(subnets(cluster, "zone")).containsExactly("eu-west-1b", "eu-west-1a");
    shared.putField(
        "subnets",
        List.of(Map.of("name", "old", "id", id, "type", "Public", "zone", "eu-west-1a")));
    assertRefused(shared, "is eu-west-1b in EC2");
  }

  @Test
  void refusesWhatItCannotWorkOut() {
    assertRefused(cluster("a Public").cloudProvider("gce"), "must be aws");
    assertRefused(cluster("a Public 172.20.0.0/16, b Public"), "finds no free part");
    assertRefused(cluster("a Public").networkCidr("172.20.0.0"), "must look like 172.20.0.0/16");
    assertRefused(cluster("a Open"), "must be Public, Private");
  }

  @Test
  void takesTheKubernetesVersionForThisKopsFromAChannel() throws IOException {
    URI channel = Files.writeString(directory.resolve("stable"), CHANNEL).toUri();
    try (ScriptedKops kops = new ScriptedKops(directory)) {
      KopsBinary binary = kops.binary();
      assertThat(binary.recommendedKubernetesVersion(channel)).isEqualTo("1.34.11");
      kops.setVersion("1.35.0-beta.1");
      assertThat(binary.recommendedKubernetesVersion(channel)).isEqualTo("1.35.8");
      kops.setVersion("1.34.5");
      Samples.refusal(Code.NOT_FOUND, () -> binary.recommendedKubernetesVersion(channel));
      Samples.refusal(
          Code.CONFIGURATION,
          () -> binary.recommendedKubernetesVersion(directory.resolve("absent").toUri()));
      Samples.refusal(
          Code.INVALID_ARGUMENT, () -> binary.recommendedKubernetesVersion(URI.create("stable")));
      Files.writeString(Path.of(channel), CHANNEL.replace(">=1.35", "~1.35"));
      assertThat(
              Samples.refusal(
                  Code.INVALID_ARGUMENT, () -> binary.recommendedKubernetesVersion(channel)))
          .hasMessageContaining("line 3");
    }
  }

  private void assertRefused(KopsCluster.Builder cluster, String message) {
    assertThat(
            Samples.refusal(Code.INVALID_ARGUMENT, () -> cluster.build().withNetworkDefaults(aws)))
        .hasMessageContaining(message);
  }

  private static KopsCluster.Builder cluster(String layout) {
    KopsCluster.Builder cluster =
        Samples.cluster(Samples.CLUSTER).removeField("networkCIDR").removeField("subnets");
    for (String subnet : layout.split(", ", -1)) {
      String[] words = subnet.split(" ", -1);
      String name = words[1].toLowerCase(Locale.ROOT) + "-" + words[0];
      if (words.length > 2) {
        cluster.addSubnet(name, Moto.REGION + words[0], words[1], words[2]);
      } else {
        cluster.addSubnet(name, Moto.REGION + words[0], words[1]);
      }
    }
    return cluster;
  }

  private static List<String> subnets(KopsCluster cluster, String key) {
    return cluster.document().items("spec.subnets").stream()
        .map(subnet -> subnet.text(key).orElseThrow())
        .toList();
  }
}
