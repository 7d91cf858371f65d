package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Json;
import io.nodepools.internal.Redaction;
import io.nodepools.spi.kube.Reply;
import io.nodepools.spi.kube.Resource;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import okhttp3.Headers;
import okhttp3.Response;
import okio.Buffer;
import okio.BufferedSource;
import okio.ByteString;
import okio.ForwardingSource;
import okio.Okio;
import okio.Source;
import org.jspecify.annotations.Nullable;

/** The server's answer to one request. Its body is parsed only if somebody asks for it. */
final class HttpReply implements Reply {
  /** Large, and never needed. */
  static final Set<String> UNREAD_FIELDS = Set.of("managedFields");

  /** An API server takes objects of up to 3 MiB, which can grow as JSON. */
  static final long OBJECT_LIMIT = 8 << 20;

  /** For a page of a list, or a log. */
  static final long BULK_LIMIT = 256 << 20;

  private final String action;
  private final int status;
  private final Optional<Duration> retryAfter;
  private final byte[] body;
  private final Headers sent;

  /** A success goes to {@code page} if there is one, and is not kept. */
  HttpReply(
      Operation verb, Resource resource, Response response, long limit, @Nullable ListPage page)
      throws IOException {
    this.action = verb + " " + resource;
    this.status = response.code();
    this.sent = response.request().headers();
    this.retryAfter = retryAfterOf(response.headers());
    BufferedSource source = Okio.buffer(limited(response.body().source(), limit));
    try {
      if (page != null && response.isSuccessful()) {
        page.read(new InputStreamReader(source.inputStream(), UTF_8));
        // Reading to the end keeps the connection, and makes the limit count all of it.
        source.readAll(Okio.blackhole());
      }
      this.body = source.readByteArray();
    } catch (UncheckedIOException brokenOff) {
      throw brokenOff.getCause();
    } catch (IOException | IllegalStateException malformed) {
      throw notKubernetes(malformed);
    }
  }

  @Override
  public boolean succeeded() {
    return status / 100 == 2;
  }

  @Override
  public boolean isNotFound() {
    return status == 404;
  }

  @Override
  public boolean isConflict() {
    return status == 409;
  }

  @Override
  public int status() {
    return status;
  }

  @Override
  public HttpReply orThrow() {
    if (!succeeded()) {
      throw failure();
    }
    return this;
  }

  @Override
  public String text() {
    return new String(body, UTF_8);
  }

  @Override
  public JsonObject json() {
    try {
      return Json.read(Json.ofServer(reader()), UNREAD_FIELDS);
    } catch (IOException e) {
      throw notKubernetes(e);
    }
  }

  NodepoolException failure() {
    String said = message();
    return switch (status) {
      case 401 ->
          new NodepoolException(
              Code.UNAUTHENTICATED,
              "The server did not accept the credentials (to " + action + "): " + said);
      case 403 -> new NodepoolException(Code.FORBIDDEN, "Not permitted to " + action + ": " + said);
      case 404 -> failed(Code.NOT_FOUND, said);
      case 400, 413, 422 -> failed(Code.INVALID_ARGUMENT, said);
      // Callers deal with the conflicts that they expect; any other is a race that was lost.
      case 408, 409, 410, 429 -> failed(Code.UNAVAILABLE, said);
      default -> failed(status >= 500 ? Code.UNAVAILABLE : Code.BACKEND_FAILURE, said);
    };
  }

  /** The words of a {@code Status}, with those of its causes. */
  String message() {
    JsonObject refusal = refusal();
    String message = Json.optionalText(refusal, "message").orElse("HTTP " + status);
    Stream<String> causes =
        Json.objects(refusal, "details", "causes").stream()
            .map(cause -> Json.text(cause, "message"))
            .filter(cause -> !message.contains(cause));
    return withoutCredentials(Stream.concat(Stream.of(message), causes).collect(joining(" ")));
  }

  boolean hasCause(String reason) {
    return Json.objects(refusal(), "details", "causes").stream()
        .anyMatch(cause -> Json.text(cause, "reason").equals(reason));
  }

  Optional<Duration> retryAfter() {
    return status == 429 || status >= 500 ? retryAfter : Optional.empty();
  }

  private Reader reader() {
    return new InputStreamReader(new ByteArrayInputStream(body), UTF_8);
  }

  private NodepoolException notKubernetes(Exception cause) {
    return new NodepoolException(
        Code.BACKEND_FAILURE,
        "The reply to " + action + " is not what a Kubernetes API server sends",
        cause);
  }

  /**
   * Counts bytes as they arrive, since a reply may be compressed or state no length. A failure of
   * the connection comes out unchecked, to tell it from one of the parser.
   */
  private Source limited(Source arriving, long limit) {
    return new ForwardingSource(arriving) {
      private long total;

      @Override
      public long read(Buffer sink, long most) {
        try {
          long count = super.read(sink, most);
          total += Math.max(0, count);
          if (total > limit) {
            throw new NodepoolException(
                Code.BACKEND_FAILURE,
                "The reply to " + action + " is larger than the limit of " + limit / 1024 + " KiB");
          }
          return count;
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    };
  }

  private JsonObject refusal() {
    try {
      return Json.parse(reader(), UNREAD_FIELDS);
    } catch (IOException e) {
      // A proxy's error page.
      return new JsonObject();
    }
  }

  /** An authenticating proxy may quote what it refuses. */
  private String withoutCredentials(String said) {
    Redaction redaction = new Redaction();
    for (String header : List.of("Authorization", "Proxy-Authorization")) {
      for (String value : sent.values(header)) {
        String credential = value.substring(value.indexOf(' ') + 1);
        redaction.hide(credential);
        ByteString login = value.startsWith("Basic ") ? ByteString.decodeBase64(credential) : null;
        if (login != null) {
          redaction.hide(login.utf8().replaceFirst("[^:]*:", ""));
        }
      }
    }
    return redaction.applyTo(said);
  }

  private NodepoolException failed(Code code, String said) {
    return new NodepoolException(code, "Could not " + action + ": " + said);
  }

  private static Optional<Duration> retryAfterOf(Headers headers) {
    String seconds = headers.get("Retry-After");
    if (seconds != null && seconds.matches("[0-9]{1,9}")) {
      return Optional.of(Duration.ofSeconds(Long.parseLong(seconds)));
    }
    return Optional.ofNullable(headers.getDate("Retry-After"))
        .map(at -> Duration.between(Instant.now(), at.toInstant()))
        .filter(wait -> !wait.isNegative());
  }
}
