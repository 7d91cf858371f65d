package io.nodepools.aws.eks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.AMIReleaseVersion;
import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.testkit.FakeCluster;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The fake, having taken on this backend's spec type and rules. */
class EksOnTheFakeTest {
  private final FakeCluster cluster = FakeCluster.create();
  private final Nodepools<EksSpec> pools = cluster.nodepools(EksNodepools.backend());

  static Stream<Arguments> refusedSpecs() {
    return Stream.of(
        Arguments.of(
            "cannot stand beside availabilityZones",
            EksSpec.managed().addSubnet("subnet-1").addAvailabilityZone("a")),
        Arguments.of("needs an amiFamily", EksSpec.managed().ami("ami-1")),
        Arguments.of(
            "do not run on Bottlerocket",
            EksSpec.managed().amiFamily(AmiFamily.BOTTLEROCKET).addPreBootstrapCommand("true")),
        Arguments.of(
            "kubernetes.node-labels\" comes from",
            EksSpec.managed()
                .amiFamily(AmiFamily.BOTTLEROCKET)
                .bottlerocketSettings("{\"kubernetes\":{\"node-labels\":{}}}")),
        Arguments.of(
            "must be a NodeConfig document",
            EksSpec.managed().overrideBootstrapCommand("#!/bin/bash\ntrue")),
        Arguments.of(
            "needs a custom ami",
            EksSpec.managed().amiFamily(AmiFamily.AMAZON_LINUX_2).overrideBootstrapCommand("true")),
        Arguments.of(
            "would end the user data early",
            EksSpec.managed()
                .amiFamily(AmiFamily.WINDOWS_2022_CORE)
                .addPreBootstrapCommand("</PowerShell>")),
        Arguments.of(
            "above EC2's limit", EksSpec.managed().addPreBootstrapCommand("x".repeat(17_000))),
        Arguments.of(
            "targetGroupARNs applies to self-managed", EksSpec.managed().addTargetGroupArn("arn")),
        Arguments.of(
            "updateConfig applies to managed", EksSpec.selfManaged().maxUnavailable(Amount.of(1))),
        Arguments.of(
            "must not be above size.max 2", EksSpec.managed().maxUnavailable(Amount.of(3))),
        Arguments.of(
            "maxPodsPerNode belongs in the launch template",
            EksSpec.managed().launchTemplateId("lt-1").maxPods(9)),
        Arguments.of(
            "volumeSize belongs in the launch template",
            EksSpec.managed().launchTemplateId("lt-1").volume(Volume.ofGiB(9))),
        Arguments.of(
            "is not a release of Kubernetes 1.33",
            EksSpec.managed()
                .kubernetesVersion("1.33")
                .releaseVersion(AMIReleaseVersion.parse("1.32.1-20250101"))),
        Arguments.of(
            "would keep pods from the permissions",
            EksSpec.managed()
                .disablePodImds(true)
                .iam(NodeIam.builder().addAddOn(NodeIam.AddOn.EBS).build())));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("refusedSpecs")
  void refusesWhatTheKindOfGroupCannotHonour(String message, EksSpec.Builder spec) {
    assertThatThrownBy(() -> pools.create(NodepoolOptions.builder("a", spec.build()).build()))
        .isInstanceOf(NodepoolException.class)
        .hasMessageContaining(message);
    assertThat(pools.list()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "node-role.kubernetes.io/worker",
        "k8s.io/a",
        "eks.amazonaws.com/capacityType",
        "alpha.eksctl.io/nodegroup-name"
      })
  void refusesALabelThatWouldKeepNodesFromJoining(String key) {
    NodepoolOptions.Builder<EksSpec> options =
        NodepoolOptions.builder("a", EksSpec.selfManaged().build())
            .putLabel("node.kubernetes.io/lifecycle", "spot");
    pools.create(options.build());

    assertThatThrownBy(() -> pools.create(options.name("b").putLabel(key, "x").build()))
        .hasMessageContaining(key);
    assertThatThrownBy(() -> pools.update("a", UpdateOptions.builder().putLabel(key, "x").build()))
        .hasMessageContaining(key);
  }

  @Test
  void refusesMalformedValuesInBuild() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Volume.builder().kmsKeyId("k").build())
        .withMessageContaining("needs an encrypted volume");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Volume.builder().type("gp2").throughput(200).build())
        .withMessageContaining("gp3 only");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> NodeSsh.builder().keyName("k").addSourceCidr("10.0.0.0").build())
        .withMessageContaining("ssh.sourceCidrs");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> NodeIam.builder().roleArn("arn:aws:iam::1:role/a").roleName("b").build())
        .withMessageContaining("exists already");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> EksSpec.managed().putTag("alpha.eksctl.io/cluster-name", "x").build())
        .withMessageContaining("reserved");
  }

  @Test
  void delegatesOnlyAManagedGroupsUpgrade() {
    UpgradeOptions upgrade = UpgradeOptions.builder().kubernetesVersion("1.34").build();
    pools.create(
        NodepoolOptions.builder("managed", EksSpec.managed().kubernetesVersion("1.33").build())
            .build());
    pools.create(
        NodepoolOptions.builder("self", EksSpec.selfManaged().kubernetesVersion("1.33").build())
            .build());

    assertThat(
            Stream.of("managed", "self")
                .map(name -> pools.plan(Change.upgrade(name, upgrade)).isDelegated()))
        .containsExactly(true, false);
  }

  @Test
  void keepsCommandsAndSettingsOutOfText() {
    EksSpec spec =
        EksSpec.selfManaged()
            .addPreBootstrapCommand("login s3cret")
            .overrideBootstrapCommand("s3cret")
            .kubeletConfig("{\"a\":\"s3cret\"}")
            .bottlerocketSettings("{\"a\":\"s3cret\"}")
            .build();

    assertThat(NodepoolOptions.builder("a", spec).build().toString())
        .contains("SELF_MANAGED")
        .doesNotContain("s3cret");
  }
}
