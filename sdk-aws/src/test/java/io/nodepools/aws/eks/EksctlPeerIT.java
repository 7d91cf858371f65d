package io.nodepools.aws.eks;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.nodepools.Amount;
import io.nodepools.NodepoolOptions;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.aws.eks.standin.Account;
import io.nodepools.aws.testing.Moto;
import io.nodepools.internal.ChildProcess;
import io.nodepools.internal.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** A real eksctl, named by {@code -Dpeer.eksctl}, works on our groups. */
@EnabledIfSystemProperty(named = "peer.eksctl", matches = ".+")
class EksctlPeerIT extends InAnAccount {
  @TempDir Path home;

  @Test
  void listsAndScalesBothKinds() throws Exception {
    pools.create(group("managed", EksSpec.managed().addInstanceType("c5.large"), 1));
    // eksctl asks the API server for the version of a self-managed group's nodes, with a token that
    // the local one does not know.
    pools.create(
        group(
            "self",
            EksSpec.selfManaged()
                .addInstanceType("r5.large")
                .ssh(NodeSsh.builder().publicKey(PUBLIC_KEY).addSourceCidr("10.0.0.0/8").build())
                .iam(NodeIam.builder().addAddOn(NodeIam.AddOn.AUTOSCALER).build())
                .collectGroupMetrics(true),
            0));

    List<JsonObject> listed =
        Json.objects(
            Json.parseObject(
                "output",
                "{\"groups\":"
                    + eksctl("get", "nodegroup", "--cluster", account.name, "-o", "json")
                    + "}"),
            "groups");

    assertThat(listed)
        .extracting(
            group ->
                Stream.of(
                        "Name",
                        "Type",
                        "InstanceType",
                        "DesiredCapacity",
                        "MaxSize",
                        "NodeInstanceRoleARN",
                        "ImageID")
                    .map(key -> Json.text(group, key))
                    .toList())
        .containsExactly(
            List.of(
                "self",
                "unmanaged",
                "r5.large",
                "0",
                "5",
                details("self").roleArn().orElseThrow(),
                details("self").image().orElseThrow()),
            List.of(
                "managed",
                "managed",
                "c5.large",
                "1",
                "5",
                details("managed").roleArn().orElseThrow(),
                "AL2023_x86_64_STANDARD"));
    pools.create(
        group(
            "mixed",
            EksSpec.selfManaged()
                .instanceTypes(List.of("m5.large", "c5.large"))
                .spot(true)
                .maxInstanceLifetime(Duration.ofDays(1)),
            0));
    assertThat(eksctl("get", "nodegroup", "--cluster", account.name, "--name", "mixed"))
        .contains("m5.large");
    for (String name : List.of("managed", "self")) {
      eksctl("scale", "nodegroup", "--cluster", account.name, "--name", name, "--nodes", "2");
      Account.await(() -> summary(name).readyNodes() == 2);
      assertThat(summary(name).size()).isEqualTo(Size.of(0, 2, 5));
    }
  }

  @Test
  void readsWhatDryRunWrites() throws Exception {
    List<NodepoolOptions<EksSpec>> groups =
        List.of(
            group(
                    "managed",
                    EksSpec.managed()
                        .spot(true)
                        .maxUnavailable(Amount.of(1))
                        .nodeRepair(NodeRepair.builder().build()),
                    1)
                .toBuilder()
                .putLabel("agent", "007")
                .build(),
            group(
                    "self",
                    EksSpec.selfManaged()
                        .instanceTypes(List.of("m5.large", "c5.large"))
                        .collectGroupMetrics(true),
                    1)
                .toBuilder()
                .addTaint(Taint.parse("a:NoSchedule"))
                .build());
    Path file =
        Files.writeString(
            home.resolve("dry.yaml"),
            EksNodepools.dryRun(account.eks, groups, NameFilter.all()).toYaml());

    // eksctl refuses a file with any key that it does not know.
    assertThat(eksctl("get", "cluster", "-f", file.toString(), "-o", "json"))
        .contains(account.name);
  }

  private String eksctl(String... arguments) throws Exception {
    ProcessBuilder process =
        new ProcessBuilder(
            Stream.concat(Stream.of(System.getProperty("peer.eksctl")), Stream.of(arguments))
                .toList());
    process.environment().clear();
    process
        .environment()
        .putAll(
            Map.of(
                "HOME",
                home.toString(),
                "KUBECONFIG",
                home.resolve("kubeconfig").toString(),
                "AWS_REGION",
                Moto.REGION,
                "AWS_ENDPOINT_URL",
                account.front.address().toString(),
                "AWS_ACCESS_KEY_ID",
                "testing",
                "AWS_SECRET_ACCESS_KEY",
                "testing",
                "AWS_EC2_METADATA_DISABLED",
                "true"));
    ChildProcess.Output output = ChildProcess.run(process, Duration.ofMinutes(2));
    assertThat(output.exitCode()).as(output.out() + output.err()).isZero();
    return output.out();
  }
}
