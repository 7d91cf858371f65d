package io.nodepools.kube.internal;

import com.google.gson.JsonArray;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import io.nodepools.ClusterNode;
import io.nodepools.Taint;
import io.nodepools.UpdateOptions;
import io.nodepools.internal.Json;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.spi.Call;
import io.nodepools.spi.NodeEdit;
import io.nodepools.spi.kube.Reply;
import io.nodepools.spi.kube.Resource;
import io.nodepools.spi.kube.Verb;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/** Edits a Node with a merge patch, and reads it again when another writer was faster. */
final class NodePatcher {
  private static final int EDIT_TRIES = 10;

  private final KubeClient api;

  NodePatcher(KubeClient api) {
    this.api = api;
  }

  /**
   * Returns false if the node is gone or needs no edit.
   *
   * @param conditional whether the edit holds only for the version that it was worked out from
   */
  boolean patch(
      Call call,
      ClusterNode read,
      Function<ClusterNode, Optional<NodeEdit>> editFor,
      boolean conditional) {
    ClusterNode node = read;
    JsonObject stored = null;
    for (int refusals = 0; ; ) {
      NodeEdit edit = editFor.apply(node).orElse(null);
      if (edit == null) {
        return false;
      }
      UpdateOptions update = edit.update().orElse(UpdateOptions.builder().build());
      boolean editsTaints = !update.taints().isEmpty() || !update.removedTaints().isEmpty();
      Reply reply = null;
      if (!editsTaints || stored != null) {
        JsonObject patch = patchFor(node, edit, update);
        if (stored != null && editsTaints) {
          addTaints(patch, stored, update);
        } else if (conditional) {
          node.resourceVersion()
              .ifPresent(
                  version -> Json.at(patch, "metadata").addProperty("resourceVersion", version));
        }
        reply = api.write(call, Verb.MERGE_PATCH, Resource.NODES.named(node.name()), patch);
        // A 422 may be for the UID of another node that has taken the name.
        if (!reply.isConflict() && reply.status() != 422) {
          return !reply.isNotFound() && reply.orThrow().succeeded();
        }
      }
      stored = sameNode(call, read).orElse(null);
      if (stored == null) {
        return false;
      }
      if (reply != null && (!reply.isConflict() || ++refusals == EDIT_TRIES)) {
        reply.orThrow();
      }
      node = KubeObjects.node(stored);
    }
  }

  private Optional<JsonObject> sameNode(Call call, ClusterNode node) {
    return api.get(call, Resource.NODES.named(node.name()))
        .filter(json -> KubeObjects.uid(json).equals(node.uid()));
  }

  private static JsonObject patchFor(ClusterNode node, NodeEdit edit, UpdateOptions update) {
    JsonObject spec = new JsonObject();
    edit.cordoned().ifPresent(cordoned -> spec.addProperty("unschedulable", cordoned));
    return Json.object(
        "metadata",
        Json.object(
            "uid",
            node.uid(),
            "annotations",
            mapPatch(edit.annotations(), edit.removedAnnotations()),
            "labels",
            mapPatch(update.labels(), update.removedLabels())),
        "spec",
        spec);
  }

  private static JsonObject mapPatch(Map<String, String> set, Set<String> removed) {
    JsonObject patch = new JsonObject();
    removed.forEach(key -> patch.add(key, JsonNull.INSTANCE));
    set.forEach(patch::addProperty);
    return patch;
  }

  /**
   * A patch replaces the whole list, so it is tied to the version read and keeps what stays as is.
   */
  private static void addTaints(JsonObject patch, JsonObject current, UpdateOptions update) {
    List<Taint> added = new ArrayList<>(update.applyToTaints(KubeObjects.node(current).taints()));
    JsonArray taints = new JsonArray();
    for (JsonObject stored : Json.objects(current, "spec", "taints")) {
      if (KubeObjects.taint(stored).map(added::remove).orElse(true)) {
        taints.add(stored);
      }
    }
    added.forEach(taint -> taints.add(KubeObjects.taintJson(taint)));
    Json.at(patch, "spec").add("taints", taints);
    Json.at(patch, "metadata").addProperty("resourceVersion", KubeObjects.resourceVersion(current));
  }
}
