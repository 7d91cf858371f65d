package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import io.nodepools.internal.Threads;
import io.nodepools.spi.Call;
import io.nodepools.spi.kube.KubeApi;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Reply;
import io.nodepools.spi.kube.Resource;
import io.nodepools.spi.kube.Verb;
import io.nodepools.spi.kube.Watch;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import javax.net.ssl.SSLPeerUnverifiedException;
import okhttp3.HttpUrl;
import okhttp3.MediaType;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.jspecify.annotations.Nullable;

/**
 * Requests to an API server, as JSON trees. client-java's typed models are not used: they refuse
 * any field that they do not know, and would send unset lists as empty ones.
 */
public final class KubeClient implements KubeApi {
  private static final int PAGE_SIZE = 500;
  private static final int LIST_RESTARTS = 3;

  /** How far past the call's deadline a request may run, so that its outcome is known. */
  private static final Duration OVERRUN = Duration.ofSeconds(2);

  private static final String JSON = "application/json";
  private static final String ANY_TYPE = "*/*";
  private static final String METADATA_LIST =
      "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

  private final Endpoint endpoint;
  private final Duration requestTimeout;
  private final long replyLimit;
  private final BackOff backOff;
  private final String unreachableHint;

  /** Waits out a Retry-After, or throws. */
  interface BackOff {
    void await(Call call, NodepoolException failure, Duration failingFor, Duration wait);
  }

  /** What was made of a list's items, and the version to watch from. */
  record Listing<T>(T total, String resourceVersion) {}

  /** One request. Parameters with an empty value are left out. */
  record Message(
      Operation verb,
      Resource resource,
      Map<String, String> parameters,
      String accept,
      @Nullable JsonObject body,
      @Nullable ListPage page) {
    Message(Operation verb, Resource resource, @Nullable JsonObject body) {
      this(verb, resource, Map.of(), JSON, body, null);
    }
  }

  public KubeClient(Endpoint endpoint, Duration requestTimeout, String unreachableHint) {
    this(endpoint, requestTimeout, unreachableHint, HttpReply.BULK_LIMIT, Call::backOff);
  }

  private KubeClient(
      Endpoint endpoint,
      Duration requestTimeout,
      String unreachableHint,
      long replyLimit,
      BackOff backOff) {
    this.unreachableHint = unreachableHint;
    this.backOff = backOff;
    this.endpoint = endpoint;
    this.requestTimeout = requestTimeout;
    this.replyLimit = replyLimit;
  }

  @Override
  public KubeClient limitedTo(long bytes) {
    return new KubeClient(
        endpoint, requestTimeout, unreachableHint, Math.min(replyLimit, bytes), backOff);
  }

  KubeClient backingOffBy(BackOff other) {
    return new KubeClient(endpoint, requestTimeout, unreachableHint, replyLimit, other);
  }

  @Override
  public Optional<JsonObject> get(Call call, Resource object) {
    HttpReply reply = send(call, new Message(Operation.GET, object, null));
    return reply.isNotFound() ? Optional.empty() : Optional.of(reply.orThrow().json());
  }

  @Override
  public Reply text(Call call, Resource resource, Map<String, String> parameters) {
    return send(call, new Message(Operation.GET, resource, parameters, ANY_TYPE, null, null));
  }

  @Override
  public Reply write(Call call, Verb verb, Resource resource, JsonObject body) {
    return send(call, new Message(Operation.of(verb), resource, body));
  }

  @Override
  public boolean create(Call call, Resource collection, JsonObject object) {
    Reply reply = write(call, Verb.CREATE, collection, object);
    return !reply.isConflict() && reply.orThrow().succeeded();
  }

  @Override
  public boolean delete(Call call, Resource object, String uid, OptionalLong graceSeconds) {
    Reply reply = write(call, Verb.DELETE, object, deleteOptions(uid, graceSeconds));
    return !reply.isNotFound() && !reply.isConflict() && reply.orThrow().succeeded();
  }

  @Override
  public <T> List<T> list(Call call, Query query, Function<JsonObject, Optional<T>> read) {
    return listing(call, query, read).total();
  }

  <T> Listing<List<T>> listing(Call call, Query query, Function<JsonObject, Optional<T>> read) {
    return fold(
        call, query, ArrayList::new, (items, item) -> read.apply(item).ifPresent(items::add));
  }

  /** Lists page by page, adding each item to a total. */
  <T> Listing<T> fold(Call call, Query query, Supplier<T> newTotal, BiConsumer<T, JsonObject> add) {
    T total = newTotal.get();
    Map<String, String> parameters = selectors(query);
    parameters.put("limit", Integer.toString(PAGE_SIZE));
    int restarts = 0;
    while (true) {
      T soFar = total;
      ListPage page = new ListPage(item -> add.accept(soFar, item));
      HttpReply reply =
          send(
              call,
              new Message(
                  Operation.LIST,
                  query.collection(),
                  parameters,
                  query.metadataOnly() ? METADATA_LIST : JSON,
                  null,
                  page));
      if (reply.status() == 410 && restarts++ < LIST_RESTARTS) {
        // The snapshot that we were paging through has been compacted away.
        total = newTotal.get();
        parameters.remove("continue");
        continue;
      }
      reply.orThrow();
      Optional<String> next = page.next();
      if (next.isEmpty()) {
        return new Listing<>(total, page.resourceVersion());
      }
      parameters.put("continue", next.get());
    }
  }

  @Override
  public <T> Watch watch(
      Call call, Query query, Function<JsonObject, Optional<T>> read, Watch.Handler<T> handler) {
    return ResumingWatch.start(this, call, query, read, handler, outage -> {});
  }

  static JsonObject deleteOptions(String uid, OptionalLong graceSeconds) {
    JsonObject options = Json.object("preconditions", Json.object("uid", uid));
    graceSeconds.ifPresent(seconds -> options.addProperty("gracePeriodSeconds", seconds));
    return options;
  }

  static Map<String, String> selectors(Query query) {
    return new HashMap<>(
        Map.of("labelSelector", query.labelSelector(), "fieldSelector", query.fieldSelector()));
  }

  Endpoint endpoint() {
    return endpoint;
  }

  /** Sends a request once, apart from one more try with renewed credentials. */
  HttpReply sendOnce(Call call, Message message, Duration overrun) {
    Identity identity = endpoint.credentials().current(call);
    HttpReply reply = exchange(call, message, identity, overrun);
    if (reply.status() == 401 && endpoint.credentials().refused(identity)) {
      return exchange(call, message, endpoint.credentials().current(call), overrun);
    }
    return reply;
  }

  @SuppressWarnings("deprecation") // OkHttp 3 has only this order of arguments.
  okhttp3.Call prepare(
      Message message, Identity identity, Duration limit, Endpoint.BeforeSend hook) {
    HttpUrl.Builder url = endpoint.url().newBuilder();
    message.resource().path().forEach(url::addPathSegment);
    message
        .parameters()
        .forEach(
            (name, value) -> {
              if (!value.isEmpty()) {
                url.addQueryParameter(name, value);
              }
            });
    Operation verb = message.verb();
    RequestBody body =
        message.body() == null
            ? null
            : RequestBody.create(
                MediaType.get(verb.contentType()), message.body().toString().getBytes(UTF_8));
    okhttp3.Request.Builder request =
        new okhttp3.Request.Builder()
            .url(url.build())
            .headers(identity.headers())
            .header("Accept", message.accept())
            .header("User-Agent", "nodepools")
            .method(verb.method(), body);
    okhttp3.Call prepared = endpoint.newCall(request, identity, hook);
    prepared.timeout().timeout(limit.toMillis() + 1, TimeUnit.MILLISECONDS);
    return prepared;
  }

  private HttpReply send(Call call, Message message) {
    Instant began = call.now();
    while (true) {
      HttpReply reply = sendOnce(call, message, OVERRUN);
      Duration wait = reply.retryAfter().orElse(null);
      if (wait == null) {
        return reply;
      }
      backOff.await(call, reply.failure(), Duration.between(began, call.now()), wait);
    }
  }

  /** Takes the identity ready made, since a lock can expire while one is fetched. */
  private HttpReply exchange(Call call, Message message, Identity identity, Duration overrun) {
    boolean writes = message.verb().writes();
    if (writes) {
      call.confirmMayWrite();
    }
    AtomicBoolean sent = new AtomicBoolean();
    Endpoint.BeforeSend hook =
        () -> {
          if (writes) {
            if (sent.get()) {
              call.mayHaveWritten();
            }
            // Again, since connecting lies between the check above and this moment.
            call.confirmMayWrite();
          }
          sent.set(true);
        };
    Duration limit = Collections.min(List.of(requestTimeout, call.remaining().plus(overrun)));
    try (Response response = prepare(message, identity, limit, hook).execute()) {
      if (writes && response.isSuccessful()) {
        call.wrote();
      } else if (writes && response.code() >= 500) {
        call.mayHaveWritten();
      }
      boolean bulk =
          response.isSuccessful()
              && (message.verb() == Operation.LIST || message.accept().equals(ANY_TYPE));
      return new HttpReply(
          message.verb(),
          message.resource(),
          response,
          bulk ? replyLimit : Math.min(replyLimit, HttpReply.OBJECT_LIMIT),
          message.page());
    } catch (IOException e) {
      if (writes && sent.get()) {
        call.mayHaveWritten();
      }
      throw transportFailure(message, e, sent.get(), limit);
    }
  }

  NodepoolException transportFailure(
      Message message, IOException failure, boolean sent, Duration limit) {
    if (Thread.currentThread().isInterrupted()) {
      return Threads.interrupted();
    }
    String server = "the API server at " + endpoint.url();
    if (failure instanceof SSLPeerUnverifiedException
        || failure.getCause() instanceof CertificateException) {
      return new NodepoolException(
          Code.CONFIGURATION,
          "The certificate of "
              + server
              + ", or of its proxy, is not trusted: "
              + failure.getMessage(),
          failure);
    }
    String why =
        failure instanceof InterruptedIOException
            ? "timed out, with a limit of " + Text.duration(limit)
            : Text.messageOf(failure);
    if (!sent) {
      String through =
          endpoint
              .proxy()
              .map(at -> " through the proxy " + at.getHostString() + ":" + at.getPort())
              .orElse("");
      return new NodepoolException(
          Code.UNREACHABLE,
          "Cannot reach " + server + through + ": " + why + unreachableHint,
          failure);
    }
    return new NodepoolException(
        Code.UNAVAILABLE,
        "No reply from " + server + " to " + message.verb() + " " + message.resource() + ": " + why,
        failure);
  }
}
