package io.nodepools.custom.clusterapi;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import com.google.gson.stream.JsonToken;
import io.nodepools.UpgradeOptions;
import io.nodepools.spi.kube.KubeObject;
import java.io.IOException;
import java.io.StringReader;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a Cluster API pool makes its machines from. It is immutable. In a change of spec, whatever
 * it does not name stays as the pool has it.
 *
 * <p>A template is named as kubectl would, {@code AWSMachineTemplate/workers}, and is in the
 * Cluster's namespace. A kind outside Cluster API's usual groups is written {@code Kind.group}.
 * Every method throws {@link IllegalArgumentException} for a malformed value.
 */
public final class ClusterApiSpec {
  static final String MACHINE_TEMPLATE = "machineTemplate";
  static final String BOOTSTRAP_TEMPLATE = "bootstrapTemplate";
  static final String OVERRIDES = "machineOverrides";
  static final String COPY_OF = "copyOf";
  static final String WORKER_CLASS = "workerClass";
  static final String VARIABLES = "variables";
  static final String VERSION = "kubernetesVersion";
  static final String FAILURE_DOMAIN = "failureDomain";

  private final KubeObject fields;

  ClusterApiSpec(KubeObject fields) {
    this.fields = fields.copy();
  }

  /** Machines from these templates, for a MachineDeployment that no topology owns. */
  public static ClusterApiSpec ofTemplates(String machineTemplate, String bootstrapTemplate) {
    return unchanged()
        .withMachineTemplate(machineTemplate)
        .withBootstrapTemplate(bootstrapTemplate);
  }

  /** Machines of a worker class, for an entry in the Cluster's topology. */
  public static ClusterApiSpec ofClass(String workerClass) {
    return unchanged().with(WORKER_CLASS, filled(WORKER_CLASS, workerClass));
  }

  /**
   * The machines of another pool of the Cluster, without that pool's size or its own labels and
   * taints.
   */
  public static ClusterApiSpec copyOf(String pool) {
    return unchanged().with(COPY_OF, filled(COPY_OF, pool));
  }

  /** Names nothing, as the start of a change to a pool that exists. */
  public static ClusterApiSpec unchanged() {
    return new ClusterApiSpec(KubeObject.empty());
  }

  /** This spec with another infrastructure template. */
  public ClusterApiSpec withMachineTemplate(String template) {
    return with(
        MACHINE_TEMPLATE,
        TemplateRef.parse(MACHINE_TEMPLATE, template, TemplateRef.INFRASTRUCTURE));
  }

  /**
   * This spec with a JSON merge patch for {@code spec.template.spec} of the infrastructure
   * template, such as <code>{"instanceType": "m7i.large"}</code>. The pool gets a patched copy,
   * since providers forbid edits. By default the template is used as it is.
   */
  public ClusterApiSpec withMachineOverrides(String json) {
    JsonElement patch = parse(OVERRIDES, json);
    if (!patch.isJsonObject()) {
      throw new IllegalArgumentException(OVERRIDES + " must be a JSON object");
    }
    return with(OVERRIDES, patch);
  }

  /** This spec with a JSON value for a variable of the ClusterClass; by default the Cluster's. */
  public ClusterApiSpec withVariable(String name, String json) {
    return new ClusterApiSpec(
        fields().put(VARIABLES, filled("variable", name), parse("variable " + name, json)));
  }

  /**
   * This spec with a version such as {@code 1.34.3}; a new pool has the control plane's if unset.
   */
  public ClusterApiSpec withKubernetesVersion(String version) {
    UpgradeOptions.builder().kubernetesVersion(version).build();
    return with(VERSION, version);
  }

  /** This spec with a failure domain, such as a zone; by default the provider chooses. */
  public ClusterApiSpec withFailureDomain(String domain) {
    return with(FAILURE_DOMAIN, filled(FAILURE_DOMAIN, domain));
  }

  /** Reads the form that plans store, with the checks that any other spec has passed. */
  static ClusterApiSpec read(JsonObject json) {
    KubeObject stored = KubeObject.of(json);
    ClusterApiSpec spec = unchanged();
    for (String field : json.keySet()) {
      String text = stored.text(field);
      spec =
          switch (field) {
            case MACHINE_TEMPLATE -> spec.withMachineTemplate(text);
            case BOOTSTRAP_TEMPLATE -> spec.withBootstrapTemplate(text);
            case OVERRIDES -> spec.withMachineOverrides(json.get(field).toString());
            case VERSION -> spec.withKubernetesVersion(text);
            case COPY_OF, WORKER_CLASS, FAILURE_DOMAIN -> spec.with(field, filled(field, text));
            case VARIABLES -> spec.with(field, stored.at(field));
            default -> throw new IllegalArgumentException("spec has no field " + field);
          };
    }
    return spec;
  }

  KubeObject fields() {
    return fields.copy();
  }

  Optional<String> get(String field) {
    return Optional.of(fields.text(field)).filter(text -> !text.isEmpty());
  }

  boolean namesAny(String... names) {
    return Stream.of(names).anyMatch(fields::has);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof ClusterApiSpec spec && fields.json().equals(spec.fields.json());
  }

  @Override
  public int hashCode() {
    return fields.json().keySet().hashCode();
  }

  /** Shows only the names of overrides and variables, whose values may be long or secret. */
  @Override
  public String toString() {
    KubeObject shown = fields();
    Stream.of(OVERRIDES, VARIABLES)
        .filter(fields::has)
        .forEach(field -> shown.set(field, fields.at(field).json().keySet()));
    return "ClusterApiSpec" + shown.json();
  }

  private ClusterApiSpec withBootstrapTemplate(String template) {
    return with(
        BOOTSTRAP_TEMPLATE, TemplateRef.parse(BOOTSTRAP_TEMPLATE, template, TemplateRef.BOOTSTRAP));
  }

  private ClusterApiSpec with(String field, Object value) {
    return new ClusterApiSpec(fields().set(field, value));
  }

  private static String filled(String field, String value) {
    if (value.isBlank()) {
      throw new IllegalArgumentException(field + " must not be blank");
    }
    return value;
  }

  private static JsonElement parse(String field, String json) {
    JsonReader reader = new JsonReader(new StringReader(filled(field, json)));
    try {
      reader.setStrictness(Strictness.STRICT);
    } catch (LinkageError beforeGson211) {
      // The default is strict too, but for a few spellings such as TRUE.
    }
    try {
      JsonElement value = new Gson().getAdapter(JsonElement.class).read(reader);
      if (reader.peek() == JsonToken.END_DOCUMENT) {
        return value;
      }
    } catch (IOException e) {
      // The parser's words may quote the value.
    }
    throw new IllegalArgumentException(field + " must be one JSON value; quote any text");
  }
}
