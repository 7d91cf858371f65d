package io.nodepools.kube.internal;

/** An operation of the Kubernetes API: its name in RBAC, its HTTP method and its body's type. */
public enum Verb {
  GET("get", "GET", ""),
  LIST("list", "GET", ""),
  WATCH("watch", "GET", ""),
  CREATE("create", "POST", "application/json"),
  UPDATE("update", "PUT", "application/json"),
  MERGE_PATCH("patch", "PATCH", "application/merge-patch+json"),
  STRATEGIC_PATCH("patch", "PATCH", "application/strategic-merge-patch+json"),
  DELETE("delete", "DELETE", "application/json");

  private final String rbacName;
  private final String method;
  private final String contentType;

  Verb(String rbacName, String method, String contentType) {
    this.rbacName = rbacName;
    this.method = method;
    this.contentType = contentType;
  }

  String method() {
    return method;
  }

  String contentType() {
    return contentType;
  }

  boolean writes() {
    return !contentType.isEmpty();
  }

  @Override
  public String toString() {
    return rbacName;
  }
}
