package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.CLUSTER;
import static io.nodepools.aws.kops.Samples.cluster;
import static io.nodepools.aws.kops.Samples.group;
import static io.nodepools.aws.kops.Samples.spec;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.nodepools.NodepoolException;
import io.nodepools.Taint;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.yaml.snakeyaml.Yaml;

class ManifestTest {
  private static final String HEAD =
"""
apiVersion: kops.k8s.io/v1alpha2
kind: InstanceGroup
metadata: {name: a, labels: {kops.k8s.io/cluster: b.test}}
""";

  @TempDir Path directory;

  static List<Path> corpus() throws IOException {
    try (Stream<Path> files = Files.list(Path.of(System.getProperty("corpus"), "kops"))) {
      return files.sorted().toList();
    }
  }

  /** The documents as a reader other than this library's sees them. */
  private static List<Object> content(String yaml) {
    return StreamSupport.stream(new Yaml().loadAll(yaml).spliterator(), false)
        .filter(Objects::nonNull)
        .toList();
  }

  @ParameterizedTest
  @MethodSource("corpus")
  @EnabledIfSystemProperty(named = "corpus", matches = ".+")
  void everyCorpusFileComesBackFromAStoreWithEqualContent(Path file) throws IOException {
    KopsManifest manifest = KopsManifest.read(file);
    List<Object> original = content(Files.readString(file));
    assertThat(content(manifest.toYaml())).isEqualTo(original);
    manifest
        .instanceGroups()
        .forEach(
            group ->
                assertThat(group.toBuilder().spec(group.spec().toBuilder().build()).build())
                    .isEqualTo(group));

    try (KopsStore store = KopsStore.open(directory.toUri())) {
      store.importManifest(manifest);
      assertThat(content(store.exportManifest(manifest.cluster().orElseThrow().name()).toYaml()))
          .containsExactlyInAnyOrderElementsOf(original);
    }
  }

  @Test
  void lineEndsByteOrderMarksAndCommentsMakeNoDifference() throws IOException {
    String plain = cluster(CLUSTER).build().toYaml() + "---\n" + StoreContract.HANDWRITTEN;
    String windows = "\uFEFF# é\r\n---\r\n" + plain.replace("\n", "\r\n") + "---\r\n# end\r\n";

    for (Charset charset : List.of(UTF_8, StandardCharsets.UTF_16LE)) {
      assertThat(
              KopsManifest.read(Files.writeString(directory.resolve("a.yaml"), windows, charset)))
          .isEqualTo(KopsManifest.parse(plain));
    }
  }

  @Test
  void unquotedValuesHaveTheTypesThatKopsGivesThem() {
    KopsSpec spec =
        KopsManifest.parse(
                HEAD + "spec: {a: yes, b: 0644, c: '0644', d: 1.50, e: 12:30, maxPrice: 0.10}")
            .instanceGroups()
            .get(0)
            .spec();

    assertThat(
            Stream.of("a", "b", "c", "d", "e", "maxPrice")
                .map(key -> spec.field(key).orElseThrow())
                .toList())
        .isEqualTo(List.of(true, 420L, "0644", new BigDecimal("1.50"), "12:30", "0.10"));
  }

  static Stream<Arguments> badManifests() {
    String aliases =
        IntStream.range(1, 12)
            .mapToObj(
                level ->
                    "  k%d: &k%d [*k%d, *k%d, *k%d, *k%d]\n"
                        .formatted(level, level, level - 1, level - 1, level - 1, level - 1))
            .collect(joining());
    return Stream.of(
        Arguments.of("must name one cluster", ""),
        Arguments.of("must name one cluster", HEAD + "---\n" + cluster(CLUSTER).build().toYaml()),
        Arguments.of("given twice", HEAD + "---\n" + HEAD),
        Arguments.of("line 4: spec.minSize must be a whole number", HEAD + "spec: {minSize: two}"),
        Arguments.of("spec.role is given twice", HEAD + "spec: {role: Node, role: Master}"),
        Arguments.of("apiVersion must be", HEAD.replace("v1alpha2", "v1alpha1")),
        Arguments.of("apiVersion must be", HEAD.replace("kops.k8s.io/v1alpha2", "v1alpha2")),
        Arguments.of("not a Cluster", HEAD.replace("InstanceGroup", "Keyset")),
        Arguments.of("8 MiB", "#".repeat((8 << 20) + 1)),
        Arguments.of(
            "8 MiB",
            HEAD + "spec:\n  a: &a " + "x".repeat(10_000) + "\n  b: [" + "*a,".repeat(1000) + "]"),
        Arguments.of("50", HEAD + "spec: {a: " + "[".repeat(60) + "]".repeat(60) + "}"),
        Arguments.of("expands past", HEAD + "spec: &a {a: *a}"),
        Arguments.of("expands past", HEAD + "spec:\n  k0: &k0 [x, x]\n" + aliases));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("badManifests")
  void aBadManifestIsRefusedWithItsCause(String cause, String yaml) {
    assertThat(
            Samples.refusal(
                NodepoolException.Code.INVALID_ARGUMENT, () -> KopsManifest.parse(yaml)))
        .hasMessageContaining(cause);
  }

  static Stream<Arguments> badValues() {
    return Stream.of(
        bad("instance group name", () -> group("a/b", 1).build()),
        bad("instance group name", () -> group("a..b", 1).build()),
        bad("maxSize", () -> group("a", 3).maxSize(2).build()),
        bad(
            "left out counts as 2",
            () -> InstanceGroup.builder("a", spec().build()).minSize(3).build()),
        bad("at most 1", () -> group("a", KopsSpec.Role.CONTROL_PLANE, 2).build()),
        bad(
            "repeat",
            () ->
                group("a", 1)
                    .addTaint(Taint.parse("a:NoSchedule"))
                    .addTaint(Taint.parse("a:NoSchedule"))
                    .build()),
        bad("nodeLabels", () -> group("a", 1).putNodeLabel("a/b/c", "x").build()),
        bad(
            "reserved",
            () ->
                InstanceGroup.builder("a", spec().putCloudLabel("KubernetesCluster", "x").build())
                    .build()),
        bad("role", () -> spec().putField("role", "Worker").build()),
        bad("sysctlParameters", () -> spec().putField("sysctlParameters", List.of("a")).build()),
        bad("iam.profile", () -> spec().putField("iam.profile", "nodes").build()),
        bad(
            "maxUnavailable",
            () ->
                spec()
                    .putField("rollingUpdate", Map.of("maxSurge", 0, "maxUnavailable", "50%"))
                    .build()),
        bad(
            "maxSurge",
            () ->
                spec()
                    .role(KopsSpec.Role.CONTROL_PLANE)
                    .putField("rollingUpdate.maxSurge", 1)
                    .build()),
        bad("belongs to the pool", () -> spec().putField("minSize", 1)),
        bad(
            "creationTimestamp",
            () ->
                KopsManifest.parse(
                        HEAD.replace("name: a", "name: a, creationTimestamp: 2024-01-31 12:00")
                            + "spec: {role: Node}")
                    .instanceGroups()
                    .get(0)
                    .toBuilder()
                    .build()),
        bad("must contain a dot", () -> cluster("prod").build()),
        bad("kubernetesVersion", () -> cluster(CLUSTER).kubernetesVersion("latest").build()),
        bad(
            "odd number",
            () -> cluster(CLUSTER).addEtcdCluster("events", List.of("a", "b")).build()));
  }

  private static Arguments bad(String field, Supplier<Object> building) {
    return Arguments.of(field, building);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("badValues")
  void aBadValueFailsInItsBuilder(String field, Supplier<Object> building) {
    assertThatIllegalArgumentException().isThrownBy(building::get).withMessageContaining(field);
  }

  @Test
  void aTaintWithoutAValueIsStoredSoThatKopsTagsTheGroupWithIt() {
    InstanceGroup group = group("a", 0).addTaint(Taint.parse("foo:NoSchedule")).build();

    assertThat(group.toYaml()).contains("- foo=:NoSchedule");
    assertThat(group.taints()).containsExactly(Taint.parse("foo:NoSchedule"));
  }

  @Test
  void userDataStaysOutOfToString() {
    KopsSpec spec =
        spec().putField("additionalUserData", List.of(Map.of("content", "hunter2"))).build();
    assertThat(spec + " " + InstanceGroup.builder("a", spec).build()).doesNotContain("hunter2");
  }

  @Test
  void aFileThatCannotBeReadIsToldFromBadContent() throws IOException {
    Path broken = Files.writeString(directory.resolve("broken.yaml"), "{");

    for (Path unreadable : List.of(directory.resolve("absent"), directory)) {
      assertThat(
              Samples.failure(
                  NodepoolException.Code.CONFIGURATION, () -> KopsManifest.read(unreadable)))
          .hasMessageContaining(unreadable.toString());
    }
    assertThat(
            Samples.failure(
                NodepoolException.Code.INVALID_ARGUMENT, () -> KopsManifest.read(broken)))
        .hasMessageContaining(broken.toString());
  }
}
