package io.nodepools.virtual.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.JsonObject;
import io.nodepools.internal.Json;
import io.nodepools.virtual.VirtualSpec;
import io.nodepools.virtual.internal.helm.HelmStore;
import io.nodepools.virtual.internal.kubelet.PodStatus;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * The objects of one pool's kwok controller. Its lifecycle stages come in its own ConfigMap, so it
 * needs no CRD, and pools share nothing that deleting one could take from another.
 */
final class KwokManifest {
  private static final String RBAC = "rbac.authorization.k8s.io";
  private static final String CONFIG_FILE = "kwok.yaml";
  private static final int HEALTH_PORT = 10247;

  private KwokManifest() {}

  /** Returns the objects in the order of their creation, the Deployment last. */
  static List<JsonObject> objects(
      String pool, String release, String image, Map<String, List<String>> affinity) {
    // Cluster-wide names get a prefix, so that a pool may be called "admin" or "view".
    String role = HelmStore.NAMESPACE + "-" + release;
    return List.of(
        object("v1", "ServiceAccount", release, release),
        object("v1", "ConfigMap", release, release, "data", Map.of(CONFIG_FILE, configuration())),
        object(RBAC + "/v1", "ClusterRole", release, role, "rules", rules()),
        object(
            RBAC + "/v1",
            "ClusterRoleBinding",
            release,
            role,
            "roleRef",
            Json.object("apiGroup", RBAC, "kind", "ClusterRole", "name", role),
            "subjects",
            List.of(
                Json.object(
                    "kind", "ServiceAccount", "name", release, "namespace", HelmStore.NAMESPACE))),
        object(
            "apps/v1",
            "Deployment",
            release,
            release,
            "spec",
            deployment(pool, release, image, affinity)));
  }

  private static JsonObject object(
      String apiVersion, String kind, String release, String name, Object... fields) {
    JsonObject metadata = HelmStore.metadata(release, name, Map.of("app", release), Map.of());
    if (!kind.startsWith("Cluster")) {
      metadata.addProperty("namespace", HelmStore.NAMESPACE);
    }
    JsonObject object = Json.object("apiVersion", apiVersion, "kind", kind, "metadata", metadata);
    Json.object(fields).asMap().forEach(object::add);
    return object;
  }

  private static List<JsonObject> rules() {
    return List.of(
        rule("", "nodes", "get", "list", "watch"),
        rule("", "nodes/status", "patch", "update"),
        rule("", "pods", "get", "list", "watch", "delete"),
        rule("", "pods/status", "patch", "update"),
        rule("", "events", "create", "patch", "update"),
        rule("coordination.k8s.io", "leases", "get", "list", "watch", "create", "patch", "update"));
  }

  private static JsonObject rule(String group, String resource, String... verbs) {
    return Json.object(
        "apiGroups", List.of(group), "resources", List.of(resource), "verbs", List.of(verbs));
  }

  private static JsonObject deployment(
      String pool, String release, String image, Map<String, List<String>> affinity) {
    // On a simulated node the controller would be reported Ready without ever running.
    List<JsonObject> required =
        new ArrayList<>(
            List.of(Json.object("key", VirtualSpec.POOL_LABEL, "operator", "DoesNotExist")));
    affinity.forEach(
        (label, values) ->
            required.add(Json.object("key", label, "operator", "In", "values", values)));
    JsonObject nodeAffinity =
        Json.object(
            "requiredDuringSchedulingIgnoredDuringExecution",
            Json.object("nodeSelectorTerms", List.of(Json.object("matchExpressions", required))));
    JsonObject pod =
        Json.object(
            "serviceAccountName", release,
            "terminationGracePeriodSeconds", 1,
            "affinity", Json.object("nodeAffinity", nodeAffinity),
            "containers", List.of(container(pool, image)),
            "volumes",
                List.of(Json.object("name", "config", "configMap", Json.object("name", release))));
    Map<String, String> labels = Map.of("app", release);
    return Json.object(
        "replicas", 1,
        "strategy", Json.object("type", "Recreate"),
        "selector", Json.object("matchLabels", labels),
        "template", Json.object("metadata", Json.object("labels", labels), "spec", pod));
  }

  private static JsonObject container(String pool, String image) {
    return Json.object(
        "name",
        "kwok",
        "image",
        image,
        "args",
        List.of(
            "--config=/config/" + CONFIG_FILE,
            "--manage-all-nodes=false",
            "--manage-nodes-with-label-selector=" + VirtualSpec.POOL_LABEL + "=" + pool,
            "--manage-nodes-with-annotation-selector=meta.helm.sh/release-name=" + pool,
            "--node-lease-duration-seconds=40",
            "--node-ip=$(POD_IP)",
            "--server-address=[$(POD_IP)]:" + HEALTH_PORT,
            "--cidr=" + PodStatus.POD_NETWORK),
        "env",
        List.of(
            Json.object(
                "name",
                "POD_IP",
                "valueFrom",
                Json.object("fieldRef", Json.object("fieldPath", "status.podIP")))),
        "readinessProbe",
        Json.object(
            "httpGet", Json.object("path", "/healthz", "port", HEALTH_PORT), "periodSeconds", 2),
        "resources",
        Json.object("requests", Json.object("cpu", "100m", "memory", "64Mi")),
        "securityContext",
        Json.object(
            "allowPrivilegeEscalation", false, "capabilities", Json.object("drop", List.of("ALL"))),
        "volumeMounts",
        List.of(Json.object("name", "config", "mountPath", "/config", "readOnly", true)));
  }

  private static String configuration() {
    try (InputStream in = requireNonNull(KwokManifest.class.getResourceAsStream(CONFIG_FILE))) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
