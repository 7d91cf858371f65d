package io.nodepools.examples.autoscaler;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.kubernetes.client.openapi.models.V1Container;
import io.kubernetes.client.openapi.models.V1ObjectMeta;
import io.kubernetes.client.openapi.models.V1Pod;
import io.kubernetes.client.openapi.models.V1PodSpec;
import io.kubernetes.client.openapi.models.V1PodStatus;
import io.kubernetes.client.openapi.models.V1ResourceRequirements;
import io.kubernetes.client.openapi.models.V1Toleration;
import io.nodepools.ClusterNode;
import io.nodepools.Taint;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What {@link Autoscaler} needs to know of a pod. {@code node} is empty while it has none. */
record Pod(
    String uid,
    String node,
    boolean unschedulable,
    boolean daemon,
    Map<String, Long> requests,
    Map<String, String> nodeSelector,
    List<V1Toleration> tolerations) {

  static Pod of(V1Pod pod) {
    V1ObjectMeta metadata = requireNonNull(pod.getMetadata());
    V1PodSpec spec = requireNonNull(pod.getSpec());
    V1PodStatus status = requireNonNull(pod.getStatus());
    Map<String, Long> requests = new HashMap<>(Map.of("pods", 1L));
    for (V1Container container : spec.getContainers()) {
      Optional.ofNullable(container.getResources())
          .map(V1ResourceRequirements::getRequests)
          .orElse(Map.of())
          .forEach(
              (resource, quantity) ->
                  requests.merge(
                      resource,
                      quantity
                          .getNumber()
                          .movePointRight(resource.equals("cpu") ? 3 : 0)
                          .longValue(),
                      Long::sum));
    }
    return new Pod(
        requireNonNull(metadata.getUid()),
        requireNonNullElse(spec.getNodeName(), ""),
        orEmpty(status.getConditions()).stream()
            .anyMatch(condition -> "Unschedulable".equals(condition.getReason())),
        orEmpty(metadata.getOwnerReferences()).stream()
            .anyMatch(owner -> "DaemonSet".equals(owner.getKind())),
        requests,
        requireNonNullElse(spec.getNodeSelector(), Map.of()),
        orEmpty(spec.getTolerations()));
  }

  /** Kubernetes' own taints on a node that has only just joined are about to be lifted. */
  boolean mayRunOn(ClusterNode candidate) {
    return candidate.labels().entrySet().containsAll(nodeSelector.entrySet())
        && candidate.taints().stream()
            .filter(taint -> taint.effect() != Taint.Effect.PREFER_NO_SCHEDULE)
            .filter(taint -> !taint.key().equals("node.kubernetes.io/not-ready"))
            .allMatch(taint -> tolerations.stream().anyMatch(each -> covers(each, taint)));
  }

  private static boolean covers(V1Toleration toleration, Taint taint) {
    return isUnsetOr(toleration.getKey(), taint.key())
        && isUnsetOr(toleration.getEffect(), taint.effect().toString())
        && ("Exists".equals(toleration.getOperator())
            || requireNonNullElse(toleration.getValue(), "").equals(taint.value()));
  }

  private static boolean isUnsetOr(@Nullable String given, String expected) {
    return given == null || given.isEmpty() || given.equals(expected);
  }

  private static <T> List<T> orEmpty(@Nullable List<T> items) {
    return items == null ? List.of() : items;
  }
}
