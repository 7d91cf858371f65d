package io.nodepools.kube.internal;

import java.util.HashMap;
import java.util.Map;

/** Which objects of a collection to list or watch, and whether their metadata is enough. */
public record Query(
    Resource collection, String labelSelector, String fieldSelector, boolean metadataOnly) {

  public static Query of(Resource collection) {
    return new Query(collection, "", "", false);
  }

  public Query labels(String selector) {
    return new Query(collection, selector, fieldSelector, metadataOnly);
  }

  public Query fields(String selector) {
    return new Query(collection, labelSelector, selector, metadataOnly);
  }

  public Query onlyMetadata() {
    return new Query(collection, labelSelector, fieldSelector, true);
  }

  Map<String, String> parameters() {
    return new HashMap<>(Map.of("labelSelector", labelSelector, "fieldSelector", fieldSelector));
  }
}
