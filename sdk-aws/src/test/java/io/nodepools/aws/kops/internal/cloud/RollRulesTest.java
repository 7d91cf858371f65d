package io.nodepools.aws.kops.internal.cloud;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.aws.kops.internal.KopsYaml;
import io.nodepools.aws.kops.internal.Tree;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RollRulesTest {
  private static Tree pacing(String rollingUpdate) {
    String yaml =
        "{apiVersion: kops/v1alpha2, kind: Cluster, spec: {rollingUpdate: {"
            + rollingUpdate
            + "}}}";
    return KopsYaml.parseOne("test", yaml.getBytes(UTF_8), KopsYaml.CLUSTER);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          ''                                 | ''                               | true  | 1 | 0
          ''                                 | ''                               | false | 0 | 1
          maxSurge: 25%, maxUnavailable: 25% | ''                               | true  | 3 | 2
          maxSurge: 25%, maxUnavailable: 25% | maxSurge: 0                      | true  | 0 | 2
          maxSurge: 4                        | maxUnavailable: 1%               | true  | 4 | 1
          maxSurge: 4                        | maxUnavailable: 0                | false | 0 | 1
          ''                                 | maxSurge: 200%                   | true  | 10 | 0
          """)
  void thePaceOfTenMachinesIsTheGroupsAndThenTheClusters(
      String cluster, String group, boolean canSurge, int surge, int unavailable) {
    assertThat(GroupPace.of(pacing(cluster), pacing(group), canSurge, 10))
        .isEqualTo(new GroupPace(surge, unavailable, true));
  }

  /** An address that is written out is parsed, and neither looked up nor contacted. */
  @ParameterizedTest
  @CsvSource({"203.0.113.123, true", "'[fd00:dead:add::]', true", "127.0.0.1, false"})
  void kopssPlaceholderAddressesAreRecognised(String host, boolean placeholder) {
    assertThat(AwsValidation.isPlaceholder(host)).isEqualTo(placeholder);
  }

  /** A stored format: another value would have every pool applied again. */
  @Test
  void theHashOfAnAppliedGroupIsFixedAndLeavesItsBoundsOut() {
    Tree cluster = Tree.EMPTY.with("spec.kubernetesVersion", "1.34.3");
    Tree group =
        Tree.EMPTY
            .with("metadata.name", "web")
            .with("spec.role", "Node")
            .with("spec.machineType", "t3.large")
            .with("spec.minSize", 1)
            .with("spec.maxSize", 3);

    assertThat(GroupApply.hashOf(cluster, group, "lt-0abc:7"))
        .isEqualTo("8e5be2536e5a04bacf333a1053521e38");
  }
}
