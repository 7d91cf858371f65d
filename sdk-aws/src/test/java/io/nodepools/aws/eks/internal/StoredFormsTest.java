package io.nodepools.aws.eks.internal;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.aws.eks.AmiFamily;
import io.nodepools.aws.eks.EksSpec;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What AWS keeps for us must mean the same to every later version. */
class StoredFormsTest {
  private static final EksSpec SPEC =
      EksSpec.selfManaged()
          .addInstanceType("c5.large")
          .privateNetworking(true)
          .putTag("b", "2")
          .putTag("a", "1")
          .addPreBootstrapCommand("true")
          .build();

  @Test
  void fingerprintsAreAsFormatOneWroteThem() {
    assertThat(new Fingerprint(SPEC).fixed() + "/" + new Fingerprint(SPEC).machine())
        .isEqualTo("1 60bd46d5 d57abeee 5f3fe15f/4c165ddf9336154a");
  }

  @Test
  void aFingerprintIgnoresOrderAndSpeltOutDefaults() {
    assertThat(
            new Fingerprint(
                    SPEC.toBuilder()
                        .tags(new TreeMap<>(SPEC.tags()))
                        .amiFamily(AmiFamily.AMAZON_LINUX_2023)
                        .build())
                .fixed())
        .isEqualTo(new Fingerprint(SPEC).fixed());
  }

  @Test
  void aStampOfFormatOneReads() {
    String stored = "nodepools/1 k8s=1.33 image=Bottlerocket/arm64/nvidia machine=0123abcd since=4";

    assertThat(Stamp.parse(stored))
        .isEqualTo(
            new Stamp(
                Optional.of("1.33"),
                Optional.of(new Image(AmiFamily.BOTTLEROCKET, true, Image.Accelerator.NVIDIA)),
                "0123abcd",
                4))
        .hasToString(stored);
    assertThat(Stamp.parse("somebody's own words").machine()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "amazon-eks-node-al2023-arm64-nvidia-1.31-v20250103, AmazonLinux2023/arm64/nvidia,"
        + " AL2023_ARM_64_NVIDIA",
    "amazon-eks-node-1.31-v20250103, AmazonLinux2/x86_64/standard, AL2_x86_64",
    "amazon-eks-gpu-node-1.31-v20250103, AmazonLinux2/x86_64/nvidia, AL2_x86_64_GPU",
    "bottlerocket-aws-k8s-1.31-aarch64-v1.30.0-ca9b9399, Bottlerocket/arm64/standard,"
        + " BOTTLEROCKET_ARM_64",
    "bottlerocket-aws-k8s-1.31-nvidia-fips-x86_64-v1.30.0-ca9b9399, BottlerocketFips/x86_64/nvidia,"
        + " BOTTLEROCKET_x86_64_NVIDIA_FIPS",
    "Windows_Server-2022-English-Full-EKS_Optimized-1.31-2025.01.15,"
        + " WindowsServer2022FullContainer/x86_64/standard, WINDOWS_FULL_2022_x86_64",
    "ubuntu-eks-pro/k8s_1.31/images/hvm-ssd/ubuntu-jammy-22.04-arm64-server-20250101,"
        + " UbuntuPro2204/arm64/standard,"
  })
  void anImageIsKnownByItsName(String name, String image, String amiType) {
    Image found = Image.find(one -> one.isNamed(name, "1.31")).orElseThrow();

    assertThat(found).hasToString(image);
    assertThat(found.amiType()).isEqualTo(Optional.ofNullable(amiType));
    assertThat(
            Stream.ofNullable(amiType)
                .map(software.amazon.awssdk.services.eks.model.AMITypes::fromValue))
        .noneMatch(type -> type.name().startsWith("UNKNOWN"));
  }
}
