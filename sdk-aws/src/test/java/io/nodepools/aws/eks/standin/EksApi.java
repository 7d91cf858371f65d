package io.nodepools.aws.eks.standin;

import com.google.gson.JsonObject;
import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.AwsFront.Reply;
import io.nodepools.aws.testing.AwsFront.Request;
import io.nodepools.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** Stands in for the EKS API of one cluster. Lists come two to a page. */
final class EksApi implements AwsFront.StandIn {
  private static final int PAGE = 2;
  private static final String NOT_FOUND = "ResourceNotFoundException";

  private final Account account;
  private final ManagedGroups managed;
  private final Map<String, Reply> byToken = new ConcurrentHashMap<>();

  EksApi(Account account) {
    this.account = account;
    this.managed = account.managed;
  }

  @Override
  public Reply answer(Request request, Function<Request, Reply> next) {
    if (!request.service().equals("eks")) {
      return next.apply(request);
    }
    JsonObject body =
        request.text().isEmpty() ? new JsonObject() : Json.parseObject("request", request.text());
    Supplier<Reply> reply = () -> Reply.of(200, route(request, body).toString());
    return Refusal.answering(
        request,
        () ->
            Json.optionalText(body, "clientRequestToken")
                .map(token -> byToken.computeIfAbsent(token, unused -> reply.get()))
                .orElseGet(reply));
  }

  private JsonObject route(Request request, JsonObject body) {
    String[] path = request.path().split("/", 5);
    if (path[1].equals("cluster-versions")) {
      return Json.object(
          "clusterVersions",
          List.of(
              Json.object(
                  "clusterVersion",
                  Account.VERSION,
                  "defaultVersion",
                  true,
                  "status",
                  "standard-support",
                  "versionStatus",
                  "STANDARD_SUPPORT")));
    }
    if (path[1].equals("tags")) {
      managed.edit(
          path[4].replaceAll("/.*", ""),
          group -> {
            Json.at(group, "tags").asMap().putAll(Json.at(body, "tags").asMap());
            Json.at(group, "tags").remove(request.form().getOrDefault("tagKeys", ""));
          });
      return new JsonObject();
    }
    Refusal.unless(
        path[2].equals(account.name), NOT_FOUND, "No cluster found for name: " + path[2]);
    if (path.length == 3) {
      return Json.object("cluster", account.description);
    }
    String item = path.length == 5 ? path[4] : "";
    String group = item.replaceAll("/.*", "");
    return switch (request.method()
        + " "
        + path[3]
        + (item.isEmpty()
            ? ""
            : path[3].equals("node-groups") ? item.replaceFirst("[^/]+", "/*") : "/*")) {
      case "GET node-groups" -> page(request, "nodegroups", List.copyOf(managed.groups.keySet()));
      case "POST node-groups" -> Json.object("nodegroup", managed.create(body));
      case "GET node-groups/*" -> Json.object("nodegroup", managed.describe(group));
      case "DELETE node-groups/*" -> Json.object("nodegroup", managed.delete(group));
      case "POST node-groups/*/update-config" ->
          Json.object("update", managed.configure(group, body));
      case "POST node-groups/*/update-version" ->
          Json.object("update", managed.upgrade(group, body));
      case "GET updates" ->
          page(
              request,
              "updateIds",
              managed.updates.values().stream()
                  .filter(
                      update ->
                          Json.text(update, "group").equals(request.form().get("nodegroupName")))
                  .map(update -> Json.text(update, "id"))
                  .sorted()
                  .toList());
      case "GET updates/*" -> {
        JsonObject update = managed.updates.get(item);
        Refusal.unless(
            update != null
                && Json.text(update, "group").equals(request.form().get("nodegroupName")),
            NOT_FOUND,
            "No update found");
        yield Json.object("update", update);
      }
      case "POST access-entries" -> {
        Refusal.unless(
            !Json.text(account.description, "accessConfig", "authenticationMode")
                .equals("CONFIG_MAP"),
            "InvalidRequestException",
            "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP]");
        Refusal.unless(
            account.accessEntries.putIfAbsent(Json.text(body, "principalArn"), body) == null,
            "ResourceInUseException",
            "The specified access entry resource is already in use");
        yield Json.object("accessEntry", body);
      }
      case "GET access-entries/*", "DELETE access-entries/*" -> {
        JsonObject entry =
            request.method().equals("GET")
                ? account.accessEntries.get(item)
                : account.accessEntries.remove(item);
        Refusal.unless(entry != null, NOT_FOUND, "The specified principalArn could not be found");
        yield Json.object("accessEntry", entry);
      }
      default -> throw new IllegalArgumentException("The stand-in has no " + request.action());
    };
  }

  private static JsonObject page(Request request, String key, List<String> all) {
    int from = Integer.parseInt(request.form().getOrDefault("nextToken", "0"));
    return Json.object(
        key,
        all.stream().skip(from).limit(PAGE).toList(),
        "nextToken",
        from + PAGE < all.size() ? Integer.toString(from + PAGE) : null);
  }
}
