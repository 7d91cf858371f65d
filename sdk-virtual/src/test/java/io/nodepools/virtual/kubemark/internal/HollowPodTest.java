package io.nodepools.virtual.kubemark.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import io.nodepools.Size;
import io.nodepools.Taint;
import io.nodepools.internal.Json;
import io.nodepools.virtual.kubemark.KubemarkSpec;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;

class HollowPodTest {
  private static final String GROUP = KubemarkSpec.POOL_LABEL + "=web";

  @Test
  void flagsBecomeArgumentsOfTheirOwnInAList() {
    assertThat(
            inPool("/kubemark", "--morph", "kubelet", "--node-labels", "a=old,b=c", "--name=$(N)"))
        .containsExactly(
            "/kubemark",
            "--morph=kubelet",
            "--node-labels=a=007," + GROUP + ",b=c",
            "--register-with-taints=t:NoSchedule",
            "--name=$(N)");
  }

  @Test
  void flagsStayBeforeTheRedirectionInAScript() {
    assertThat(
            inPool(
                "sh", "-c", "/kubemark --morph=kubelet --name=$N --node-labels='b=c' 1>>log; exit"))
        .last()
        .isEqualTo(
            "/kubemark --morph=kubelet --node-labels=a=007,"
                + GROUP
                + ",b=c --register-with-taints=t:NoSchedule --name=$N 1>>log; exit");
  }

  @Test
  void aScriptKeepsItsContinuedLines() {
    assertThat(
            inPool("sh", "-c", "k \\\n--morph=kubelet \\\n--node-labels= \\\n--name=$N\n").get(2))
        .isEqualTo(
            "k \\\n--morph=kubelet --node-labels=a=007,"
                + GROUP
                + " --register-with-taints=t:NoSchedule \\\n \\\n--name=$N\n");
  }

  @Test
  void everyAlternativeOfAnAffinityAvoidsHollowNodesAndDoesSoOnce() {
    JsonObject template = pod("k", "--morph=kubelet", "--name=$N").toJson();
    Map<String, Object> term =
        Map.of("matchExpressions", List.of(Map.of("key", "a", "operator", "Exists")));
    String required = "requiredDuringSchedulingIgnoredDuringExecution";
    Json.at(template, "spec")
        .add(
            "affinity",
            Json.object(
                "nodeAffinity",
                Map.of(required, Map.of("nodeSelectorTerms", List.of(term, term)))));

    JsonObject twice =
        HollowPod.of(HollowPod.of(template).forController(Map.of())).forController(Map.of());

    assertThat(
            Json.objects(twice, "spec", "affinity", "nodeAffinity", required, "nodeSelectorTerms"))
        .hasSize(2)
        .allSatisfy(
            each ->
                assertThat(Json.objects(each, "matchExpressions"))
                    .extracting(expression -> Json.text(expression, "key"))
                    .containsExactly("a", KubemarkSpec.POOL_LABEL));
  }

  @Test
  void formatOneOfTheRecordIsReadAndWrittenUnchanged() throws IOException {
    JsonObject stored;
    try (InputStream in = KubemarkSpec.class.getResourceAsStream("record-format-1.json")) {
      stored = Json.parse(new InputStreamReader(in, UTF_8), Set.of());
    }

    GroupRecord record = GroupRecord.fromJson("web", stored);

    assertThat(record.size(2)).isEqualTo(Size.of(1, 3, 5));
    assertThat(record.size(7)).isEqualTo(Size.of(1, 7, 7));
    assertThat(record.nodePod().labels()).containsEntry("agent", "007");
    assertThat(record.toJson()).isEqualTo(stored);
  }

  private static HollowPod pod(String... command) {
    return HollowPod.of(
        Json.object("spec", Map.of("containers", List.of(Map.of("command", List.of(command))))));
  }

  private static List<String> inPool(String... command) {
    HollowPod pod =
        pod(command).inPool("web", Map.of("a", "007"), List.of(Taint.parse("t:NoSchedule")));
    return Json.texts(Json.objects(pod.toJson(), "spec", "containers").get(0), "command");
  }
}
