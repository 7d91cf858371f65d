package io.nodepools.kube.internal;

import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import java.util.Locale;
import java.util.stream.Stream;
import okhttp3.HttpUrl;

/** A collection or one object of the Kubernetes API. Parts that do not apply are empty. */
public record Resource(
    String apiVersion, String plural, String namespace, String name, String subresource) {
  public static final Resource NODES = of("v1", "nodes");
  public static final Resource PODS = of("v1", "pods");
  public static final Resource SECRETS = of("v1", "secrets");
  public static final Resource NAMESPACES = of("v1", "namespaces");
  public static final Resource LEASES = of("coordination.k8s.io/v1", "leases");
  public static final Resource BUDGETS = of("policy/v1", "poddisruptionbudgets");

  /** The server's version, which lies outside every API group. */
  static final Resource VERSION = of("", "version");

  public static Resource of(String apiVersion, String plural) {
    return new Resource(apiVersion, plural, "", "", "");
  }

  /** The collection of a kind. Right for the kinds whose plural is regular. */
  public static Resource ofKind(String apiVersion, String kind) {
    return of(apiVersion, kind.toLowerCase(Locale.ROOT) + "s");
  }

  public Resource in(String namespace) {
    return new Resource(apiVersion, plural, namespace, name, subresource);
  }

  public Resource named(String name) {
    // Either of these would widen a request for one object into one for its collection.
    Checks.that(!name.matches("\\.{0,2}"), "name", name, "is not the name of an object");
    return new Resource(apiVersion, plural, namespace, name, subresource);
  }

  public Resource collection() {
    return new Resource(apiVersion, plural, namespace, "", "");
  }

  public Resource sub(String subresource) {
    return new Resource(apiVersion, plural, namespace, name, subresource);
  }

  HttpUrl.Builder on(HttpUrl server) {
    HttpUrl.Builder url = server.newBuilder();
    if (!apiVersion.isEmpty()) {
      url.addPathSegment(apiVersion.contains("/") ? "apis" : "api").addPathSegments(apiVersion);
    }
    if (!namespace.isEmpty()) {
      url.addPathSegment("namespaces").addPathSegment(namespace);
    }
    Stream.of(plural, name, subresource)
        .filter(part -> !part.isEmpty())
        .forEach(url::addPathSegment);
    return url;
  }

  /** As RBAC names it, such as {@code pods/eviction "web-0" in namespace shop}. */
  @Override
  public String toString() {
    int slash = apiVersion.indexOf('/');
    return plural
        + (slash < 0 ? "" : "." + apiVersion.substring(0, slash))
        + (subresource.isEmpty() ? "" : "/" + subresource)
        + (name.isEmpty() ? "" : " " + Text.quote(name))
        + (namespace.isEmpty() ? "" : " in namespace " + namespace);
  }
}
