package io.nodepools.internal;

import com.google.gson.JsonElement;
import com.google.gson.JsonNull;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * A place in a YAML or JSON file. Scalars stay the text that was written, so {@code 007} and {@code
 * 1.10} survive. Every failure is an {@link IllegalArgumentException} that names the source and the
 * line, and quotes no value, since values may be secrets.
 */
public final class YamlNode {
  private static final int MAX_BYTES = 8 << 20;
  private static final int MAX_NESTING = 50;
  private static final int MAX_VALUES = 1_000_000;

  private final String source;
  private final String path;
  private final int line;
  private final @Nullable Node node;

  private YamlNode(String source, String path, int line, @Nullable Node node) {
    this.source = source;
    this.path = path;
    this.line = node == null ? line : node.getStartMark().getLine() + 1;
    this.node = node == null || Tag.NULL.equals(node.getTag()) ? null : node;
  }

  /** Reads the documents of a file, leaving out the blank ones. */
  public static List<YamlNode> read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new IllegalArgumentException(file + " is larger than the limit of 8 MiB");
      }
      return parse(file.toString(), new UnicodeReader(new ByteArrayInputStream(bytes)));
    }
  }

  /** Reads the documents of a text, leaving out the blank ones. */
  public static List<YamlNode> parse(String source, Reader text) {
    LoaderOptions limits = new LoaderOptions();
    limits.setCodePointLimit(MAX_BYTES);
    limits.setNestingDepthLimit(MAX_NESTING);
    // One anchor may serve every host of an inventory; checkExpansion bounds what aliases add up
    // to.
    limits.setMaxAliasesForCollections(MAX_VALUES);

    List<YamlNode> documents = new ArrayList<>();
    try {
      for (Node root : new Yaml(limits).composeAll(text)) {
        checkExpansion(source, root, 0, new AtomicInteger());
        documents.add(new YamlNode(source, "", 1, root));
      }
    } catch (MarkedYAMLException e) {
      // Not chained: its message shows the offending line.
      int line = e.getProblemMark() == null ? 1 : e.getProblemMark().getLine() + 1;
      throw new IllegalArgumentException(
          source + ", line " + line + ": not valid YAML: " + e.getProblem());
    } catch (YAMLException | ClassCastException | NumberFormatException e) {
      boolean encoding = e.getCause() instanceof CharacterCodingException;
      throw new IllegalArgumentException(
          source
              + ": "
              + (encoding
                  ? "not UTF-8 text; save it as UTF-8"
                  : "not valid YAML: " + e.getMessage()));
    }
    documents.removeIf(YamlNode::isAbsent);
    return documents;
  }

  /** Aliases can make a small file endless, so it is measured once with all of them followed. */
  private static void checkExpansion(String source, Node node, int depth, AtomicInteger values) {
    if (depth > MAX_NESTING || values.incrementAndGet() > MAX_VALUES) {
      throw new YamlNode(source, "", 1, node)
          .error(
              "expands past the limits of "
                  + MAX_NESTING
                  + " levels and "
                  + MAX_VALUES
                  + " values");
    }
    if (node instanceof SequenceNode sequence) {
      sequence.getValue().forEach(item -> checkExpansion(source, item, depth + 1, values));
    } else if (node instanceof MappingNode mapping) {
      mapping
          .getValue()
          .forEach(entry -> checkExpansion(source, entry.getValueNode(), depth + 1, values));
    }
  }

  public boolean isAbsent() {
    return node == null;
  }

  public boolean isList() {
    return node instanceof SequenceNode;
  }

  public boolean isMapping() {
    return node instanceof MappingNode;
  }

  /** Whether this is a scalar without quotes, whose type a reader infers from its text. */
  public boolean isPlain() {
    return node instanceof ScalarNode scalar && scalar.isPlain();
  }

  /** The tag, given or inferred, such as {@code !unsafe}; empty if this is absent. */
  public String tag() {
    return node == null ? "" : node.getTag().getValue();
  }

  /** Where this is, such as {@code nodeGroups[0].iam}. */
  public String path() {
    return path;
  }

  /** The whole number, quoted or not; nothing if it is absent. */
  public OptionalInt integer() {
    Optional<String> text = text();
    // A leading zero means octal to some readers and nothing to others.
    if (text.isPresent() && !text.get().matches("0|-?[1-9][0-9]{0,8}")) {
      throw error("must be a whole number, without a leading zero");
    }
    return text.stream().mapToInt(Integer::parseInt).findFirst();
  }

  /** The value of a key of this mapping, which may be absent. */
  public YamlNode get(String key) {
    return entries().getOrDefault(key, new YamlNode(source, child(key), line, null));
  }

  /** This place with nothing in it. */
  public YamlNode absent() {
    return new YamlNode(source, path, line, null);
  }

  public Map<String, YamlNode> entries() {
    return entries(
        repeated -> {
          throw repeated.error("is given twice");
        });
  }

  /** The entries, merged ones first. Of a key given twice, the last counts and is reported. */
  public Map<String, YamlNode> entries(Consumer<YamlNode> onRepeat) {
    Map<String, YamlNode> entries = new LinkedHashMap<>();
    if (node == null) {
      return entries;
    }
    if (!(node instanceof MappingNode mapping)) {
      throw error("must be a mapping of keys to values");
    }
    // Merges are resolved here because SnakeYAML's own never returns from one that refers to
    // itself.
    List<YamlNode> merged = new ArrayList<>();
    for (NodeTuple tuple : mapping.getValue()) {
      String key = new YamlNode(source, child("a key"), line, tuple.getKeyNode()).text().orElse("");
      YamlNode value = new YamlNode(source, child(key), line, tuple.getValueNode());
      if (Tag.MERGE.equals(tuple.getKeyNode().getTag())) {
        merged.addAll(value.node instanceof SequenceNode ? value.items() : List.of(value));
      } else if (entries.put(key, value) != null) {
        onRepeat.accept(value);
      }
    }
    Map<String, YamlNode> all = new LinkedHashMap<>();
    Collections.reverse(merged);
    merged.forEach(base -> all.putAll(base.entries(onRepeat)));
    all.putAll(entries);
    return all;
  }

  public List<YamlNode> items() {
    if (node == null) {
      return List.of();
    }
    if (!(node instanceof SequenceNode sequence)) {
      throw error("must be a list");
    }
    List<YamlNode> items = new ArrayList<>();
    for (Node item : sequence.getValue()) {
      items.add(new YamlNode(source, path + "[" + items.size() + "]", line, item));
    }
    return items;
  }

  /** The scalar as written; nothing if it is absent or empty. */
  public Optional<String> text() {
    if (node == null) {
      return Optional.empty();
    }
    if (!(node instanceof ScalarNode scalar)) {
      throw error("must be a single value");
    }
    return Optional.of(scalar.getValue()).filter(text -> !text.isEmpty());
  }

  public String requiredText() {
    return text().orElseThrow(() -> error("is missing"));
  }

  public List<String> texts() {
    return items().stream().map(item -> item.text().orElse("")).toList();
  }

  /** The flag, false if it is absent. */
  public boolean flag() {
    return switch (text().orElse("false").toLowerCase(Locale.ROOT)) {
      case "true", "yes", "on" -> true;
      case "false", "no", "off" -> false;
      default -> throw error("must be true or false");
    };
  }

  /** The line on which this starts, counted from 1. */
  public int line() {
    return line;
  }

  /** The place of a key of this mapping, whose value may start on a later line. */
  public YamlNode key(String key) {
    List<NodeTuple> own = node instanceof MappingNode mapping ? mapping.getValue() : List.of();
    return own.stream()
        .map(NodeTuple::getKeyNode)
        .filter(name -> name instanceof ScalarNode scalar && scalar.getValue().equals(key))
        .map(name -> new YamlNode(source, child(key), line, name))
        .findFirst()
        .orElseGet(() -> get(key));
  }

  /** This place as JSON, for handing on. Only booleans and whole numbers keep their type. */
  public JsonElement toJson() {
    return toJson(false);
  }

  /** As {@link #toJson()}, for a reader that wants decimals as numbers too. */
  public JsonElement toTypedJson() {
    return toJson(true);
  }

  private JsonElement toJson(boolean decimals) {
    if (node instanceof MappingNode) {
      JsonObject object = new JsonObject();
      entries().forEach((key, value) -> object.add(key, value.toJson(decimals)));
      return object;
    }
    if (node instanceof SequenceNode) {
      return Json.array(items(), item -> item.toJson(decimals));
    }
    if (node == null) {
      return JsonNull.INSTANCE;
    }
    String text = text().orElse("");
    if (Tag.INT.equals(node.getTag()) && text.matches("0|-?[1-9][0-9]*")) {
      return new JsonPrimitive(new BigInteger(text));
    }
    if (decimals && Tag.FLOAT.equals(node.getTag()) && text.matches("-?(0|[1-9][0-9]*)\\.[0-9]+")) {
      return new JsonPrimitive(new BigDecimal(text));
    }
    return Tag.BOOL.equals(node.getTag()) ? new JsonPrimitive(flag()) : new JsonPrimitive(text);
  }

  /** Runs checks of what was read here, and gives this place to a failure that has none. */
  public void checking(Runnable checks) {
    try {
      checks.run();
    } catch (IllegalArgumentException e) {
      String problem = Text.messageOf(e);
      throw problem.startsWith(source + ", line ") ? e : error("is not valid: " + problem);
    }
  }

  /** Returns an error about this place. */
  public IllegalArgumentException error(String problem) {
    return new IllegalArgumentException(
        source
            + ", line "
            + line
            + ": "
            + (path.isEmpty() ? "the document" : path)
            + " "
            + problem);
  }

  private String child(String key) {
    return path.isEmpty() ? key : path + "." + key;
  }
}
