package io.nodepools.virtual.kubemark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import io.nodepools.NodepoolException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class KubemarkSpecTest {
  private static final String MANIFEST = HollowKubelets.manifest();

  @Test
  void aFileReadsAlikeWithABomAndCrlf(@TempDir Path folder) throws IOException {
    Path file = folder.resolve("hollow.yaml");
    Files.writeString(file, "\ufeff# größe\n" + MANIFEST.replace("\n", "\r\n"));

    assertThat(KubemarkSpec.read(file)).isEqualTo(KubemarkSpec.parse(MANIFEST));
    assertThatExceptionOfType(NodepoolException.class)
        .isThrownBy(() -> KubemarkSpec.read(folder.resolve("absent.yaml")))
        .withMessageContaining("absent.yaml")
        .extracting(NodepoolException::code)
        .isEqualTo(NodepoolException.Code.CONFIGURATION);
  }

  @Test
  void itsOwnTemplateGivesTheSameSpecAndIsNotShown() {
    KubemarkSpec spec = KubemarkSpec.parse(MANIFEST);

    assertThat(KubemarkSpec.parse(spec.podTemplate().orElseThrow())).isEqualTo(spec);
    assertThat(spec.toString()).doesNotContain("NODE_NAME");
    assertThat(KubemarkNodepools.backend().shape(spec).allocatable())
        .isEqualTo(Map.of("cpu", 1000L, "memory", 4026531840L, "pods", 50L, "example.com/gpu", 2L));
  }

  @Test
  void fileModesAreOctalAsForKubectl() {
    String volumes =
        "      volumes: [{secret: {defaultMode: 0644, items: [{mode: 0400}]}}, {csi:"
            + " {volumeAttributes: {mode: '0755'}}}]";

    assertThat(KubemarkSpec.parse(MANIFEST + volumes).podTemplate().orElseThrow())
        .contains("\"defaultMode\":420", "\"mode\":256", "\"mode\":\"0755\"");
  }

  @Test
  void aManifestThatCannotRunAHollowNodeIsRefusedWithTheCause() {
    Map.of(
            "",
            "holds 0",
            MANIFEST + "---\na: b",
            "holds 2",
            "kind: Service",
            "is not a pod",
            MANIFEST.replace("morph=kubelet", "morph=proxy"),
            "has 0",
            MANIFEST.replace("morph=proxy", "morph=kubelet"),
            "has 2",
            MANIFEST.replace("$(NODE_NAME)", "fixed"),
            "the pod's name",
            MANIFEST.replace("gpu=2", "gpu=many"),
            "\"many\" must be a quantity",
            MANIFEST.replace("--max-pods, \"50\"", "--node-labels=$(LABELS)"),
            "$(LABELS)",
            MANIFEST + "      restartPolicy: Never",
            "restartPolicy")
        .forEach(
            (manifest, cause) ->
                assertThatExceptionOfType(NodepoolException.class)
                    .isThrownBy(() -> KubemarkSpec.parse(manifest))
                    .withMessageContaining(cause));
  }

  @Test
  void aDamagedManifestGivesASpecOrTheDocumentedError() {
    String pieces = ":-[]{},=\"' \n$é0";
    Random random = new Random(3);
    int accepted = 0;
    for (int round = 0; round < 1500; round++) {
      StringBuilder text = new StringBuilder(MANIFEST);
      int at = random.nextInt(text.length());
      text.replace(at, at + random.nextInt(4), "" + pieces.charAt(random.nextInt(pieces.length())));
      KubemarkSpec spec;
      try {
        spec = KubemarkSpec.parse(text.toString());
      } catch (NodepoolException e) {
        assertThat(e).hasMessageContaining("the manifest");
        continue;
      }
      assertThat(KubemarkSpec.parse(spec.podTemplate().orElseThrow())).isEqualTo(spec);
      accepted++;
    }
    assertThat(accepted).isBetween(1, 1499);
  }
}
