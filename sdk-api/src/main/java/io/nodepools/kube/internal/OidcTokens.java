package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.gson.JsonPrimitive;
import io.nodepools.internal.files.YamlNode;
import io.nodepools.spi.Calls;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.util.Optional;
import java.util.UUID;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tokens of an OIDC login, which this process shares with kubectl through the kubeconfig. Many
 * issuers accept a refresh token only once, so whoever uses one has to store its successor.
 */
final class OidcTokens {
  private static final Logger LOG = LoggerFactory.getLogger(OidcTokens.class);

  /** What means the same in YAML and JSON, with quotes or without. */
  private static final Pattern PLAIN = Pattern.compile("[-\\w.~+/=*]+");

  /** kubectl holds its lock only while it writes the file. */
  private static final Duration PATIENCE = Duration.ofSeconds(2);

  private record Tokens(String id, String refresh) {
    static Tokens in(YamlNode config) {
      return new Tokens(
          config.get("id-token").text().orElse(""), config.get("refresh-token").text().orElse(""));
    }
  }

  private final Path file;
  private final Supplier<YamlNode> reading;
  private Tokens stored;
  private Tokens current;

  /** {@code reading} gives the provider's {@code config} as the file has it then. */
  OidcTokens(Path file, YamlNode config, Supplier<YamlNode> reading) {
    this.file = file;
    this.reading = reading;
    stored = Tokens.in(config);
    current = stored;
  }

  String id() {
    return current.id();
  }

  String refresh() {
    return current.refresh();
  }

  /** Takes over the tokens that kubectl or a new login has stored meanwhile. */
  void reread() {
    try {
      Tokens now = Tokens.in(reading.get());
      if (!now.equals(stored) && !now.equals(new Tokens("", ""))) {
        stored = now;
        current = now;
      }
    } catch (IllegalArgumentException e) {
      LOG.debug("Keeping the OIDC tokens that were read before: {}", e.getMessage());
    }
  }

  /** Waits briefly for the tokens of another process, which may have spent the refresh token. */
  boolean awaitOthers() {
    String refused = current.refresh();
    return eventually(
        () -> {
          reread();
          return !current.refresh().equals(refused);
        });
  }

  /** A file that cannot take the tokens, such as a mounted Secret, only costs a warning. */
  void save(String id, String refresh) {
    current = new Tokens(id, refresh);
    try {
      // kubectl's own lock.
      Path lock = file.resolveSibling(file.getFileName() + ".lock");
      boolean unused = eventually(() -> !Files.exists(lock));
      Files.createFile(lock);
      try {
        write(file.toRealPath());
      } finally {
        Files.delete(lock);
      }
    } catch (IOException e) {
      LOG.warn(
          "The renewed OIDC tokens were not stored in {}, so kubectl may need a new login: {}",
          file,
          e.toString());
    }
  }

  /** Not under the caller's deadline, which must not cost the only copy of a token. */
  private static boolean eventually(BooleanSupplier condition) {
    return Calls.inRealTime()
        .background()
        .poll(
            PATIENCE,
            Duration.ofMillis(50),
            () -> condition.getAsBoolean() ? Optional.empty() : Optional.of("not yet"))
        .isEmpty();
  }

  /** Changes only the tokens, and replaces the file in one step with the same permissions. */
  private void write(Path target) throws IOException {
    // This charset gives every other byte back as it was.
    String text = Files.readString(target, ISO_8859_1);
    text = replaced(text, "refresh-token", stored.refresh(), current.refresh());
    Tokens written = new Tokens(stored.id().isEmpty() ? "" : current.id(), current.refresh());
    text = replaced(text, "id-token", stored.id(), written.id());
    Path copy = target.resolveSibling(target.getFileName() + "." + UUID.randomUUID());
    try {
      Files.copy(target, copy, StandardCopyOption.COPY_ATTRIBUTES);
      Files.writeString(copy, text, ISO_8859_1);
      Files.move(copy, target, StandardCopyOption.ATOMIC_MOVE);
      stored = written;
    } finally {
      Files.deleteIfExists(copy);
    }
  }

  private static String replaced(String text, String key, String old, String next)
      throws IOException {
    if (old.equals(next)) {
      return text;
    }
    Matcher value =
        Pattern.compile(
                "(" + key + "[\"']?\\s*:\\s*)([\"']?)" + Pattern.quote(old) + "\\2(?![^\\s,}])")
            .matcher(text);
    if (!next.matches("[ -~]+") || !value.find()) {
      throw new IOException("its " + key + " cannot be replaced in place");
    }
    boolean plain = PLAIN.matcher(next).matches();
    return value.replaceAll(
        found ->
            Matcher.quoteReplacement(
                found.group(1)
                    + (plain ? found.group(2) + next + found.group(2) : new JsonPrimitive(next))));
  }
}
