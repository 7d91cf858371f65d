package io.nodepools.custom.internal.state;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Size;
import io.nodepools.UpdateOptions;
import io.nodepools.custom.internal.Release;
import io.nodepools.custom.internal.SpecJson;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Json;
import io.nodepools.internal.KubernetesVersion;
import java.io.IOException;
import java.io.StringReader;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/** The stored form of a cluster's state. A later version may add to it, and changes no meaning. */
public final class StateJson {
  /** The field that holds all that may be secret. Variables may be, so the spec is there. */
  static final String CONFIDENTIAL = "confidential";

  private static final int FORMAT = 1;

  private StateJson() {}

  public static JsonObject write(ClusterState state) {
    ClusterState.Revision revision = state.revision();
    return SpecJson.sparse(
        "format",
        FORMAT,
        "revision",
        Json.object(
            "number",
            revision.number(),
            "author",
            revision.author(),
            "authorSince",
            revision.authorSince()),
        "stage",
        state.stage(),
        "release",
        "2." + state.release(),
        "members",
        each(
            state.members(),
            member ->
                SpecJson.sparse(
                    "stage",
                    member.stage(),
                    "version",
                    member.version(),
                    "stale",
                    member.stale() ? true : null,
                    "droppedLabels",
                    member.dropped().removedLabels(),
                    "droppedTaints",
                    member.dropped().removedTaints())),
        "spares",
        each(state.spares(), note -> Json.object("kind", note.kind(), "problem", note.problem())),
        "pools",
        each(
            state.pools(),
            note ->
                SpecJson.sparse(
                    "min",
                    note.size().min(),
                    "desired",
                    note.size().desired(),
                    "max",
                    note.size().max(),
                    "candidates",
                    note.candidates(),
                    "createdAt",
                    note.createdAt())),
        "running",
        state
            .running()
            .map(run -> Json.object("id", run.id(), "kind", run.kind(), "machines", run.machines()))
            .orElse(null),
        "failure",
        state.failure().orElse(null),
        CONFIDENTIAL,
        SpecJson.sparse(
            "spec",
            SpecJson.write(state.spec()),
            "credentials",
            state.credentials(),
            "kubeconfig",
            state.kubeconfig().orElse(null)));
  }

  /** Damage is an error, never an absent cluster, which would be installed afresh. */
  public static ClusterState read(String source, Supplier<JsonObject> document) {
    try {
      return read(document.get());
    } catch (IllegalArgumentException e) {
      throw new NodepoolException(
          Code.CONFIGURATION, "The state in " + source + " cannot be read: " + e.getMessage(), e);
    }
  }

  public static JsonObject parse(String text) {
    try {
      return Json.parse(new StringReader(text), Set.of());
    } catch (IOException e) {
      throw new IllegalArgumentException("it is not a whole JSON object", e);
    }
  }

  private static ClusterState read(JsonObject json) {
    long format = Json.number(0, json, "format");
    Checks.that(
        format == FORMAT,
        "its format",
        format,
        "is not " + FORMAT + ", the one that this version of the library knows");
    JsonObject confidential = Json.at(json, CONFIDENTIAL);
    JsonObject spec = Json.at(confidential, "spec");
    return ClusterState.builder()
        .revision(
            new ClusterState.Revision(
                Json.number(0, json, "revision", "number"),
                Json.text(json, "revision", "author"),
                Json.number(0, json, "revision", "authorSince")))
        .stage(ClusterState.Stage.valueOf(Json.text(json, "stage")))
        .release(Release.minorOf(Json.text(json, "release")))
        .spec(SpecJson.stored().cluster(spec, SpecJson.stored().machines(spec)))
        .members(entries(json, "members", StateJson::member))
        .spares(
            entries(
                json,
                "spares",
                note ->
                    new SpareNote(
                        SpareNote.Kind.valueOf(Json.text(note, "kind")),
                        Json.text(note, "problem"))))
        .pools(entries(json, "pools", StateJson::pool))
        .running(
            Optional.of(Json.at(json, "running"))
                .filter(run -> !run.isEmpty())
                .map(StateJson::operation))
        .failure(Json.optionalText(json, "failure"))
        .credentials(Json.map(confidential, "credentials"))
        .kubeconfig(Json.optionalText(confidential, "kubeconfig"))
        .build();
  }

  private static Member member(JsonObject json) {
    UpdateOptions.Builder dropped = UpdateOptions.builder();
    Json.texts(json, "droppedLabels").forEach(dropped::addRemovedLabel);
    Json.texts(json, "droppedTaints").forEach(dropped::addRemovedTaint);
    return new Member(
        Member.Stage.valueOf(Json.text(json, "stage")),
        KubernetesVersion.parse(Json.text(json, "version")).toString(),
        Json.isTrue(json, "stale"),
        dropped.build());
  }

  private static PoolNote pool(JsonObject json) {
    return new PoolNote(
        Size.of(
            (int) Json.number(-1, json, "min"),
            (int) Json.number(-1, json, "desired"),
            (int) Json.number(-1, json, "max")),
        Json.texts(json, "candidates"),
        Json.time(json, "createdAt").orElse(Instant.EPOCH));
  }

  private static Operation operation(JsonObject json) {
    return new Operation(
        Json.text(json, "id"),
        Operation.Kind.valueOf(Json.text(json, "kind")),
        Json.texts(json, "machines"));
  }

  private static <T> JsonObject each(Map<String, T> values, Function<T, JsonObject> toJson) {
    JsonObject object = new JsonObject();
    values.forEach((name, value) -> object.add(name, toJson.apply(value)));
    return object;
  }

  private static <T> Map<String, T> entries(
      JsonObject json, String field, Function<JsonObject, T> read) {
    Map<String, T> values = new LinkedHashMap<>();
    JsonObject object = Json.at(json, field);
    object.keySet().forEach(name -> values.put(name, read.apply(Json.at(object, name))));
    return values;
  }
}
