package io.nodepools.kube.internal;

import com.google.gson.JsonObject;
import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.internal.Json;
import io.nodepools.internal.Subscription;
import io.nodepools.internal.objects.KubeObjects;
import io.nodepools.internal.objects.PodInterner;
import io.nodepools.internal.objects.PodObjects;
import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.EvictionReply;
import io.nodepools.internal.port.Lease;
import io.nodepools.internal.port.NodeVitals;
import io.nodepools.internal.port.PodWatcher;
import io.nodepools.internal.port.SystemTime;
import io.nodepools.internal.port.Timekeeper;
import io.nodepools.internal.port.WorkloadPort;
import io.nodepools.spi.Call;
import io.nodepools.spi.NodeEdit;
import io.nodepools.spi.kube.Query;
import io.nodepools.spi.kube.Reply;
import io.nodepools.spi.kube.Resource;
import io.nodepools.spi.kube.Verb;
import io.nodepools.spi.kube.Watch;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** The engine's port on a real API server. */
public final class KubePort implements ClusterPort {
  /**
   * Up to this many nodes or namespaces are asked about one by one, so that the bytes read follow
   * their contents. Beyond it one request over the cluster is cheaper, and is filtered as it is
   * read.
   */
  static final int FEW = 16;

  /** A webhook chooses its own status, often RBAC's 403, so only the server's words tell. */
  private static final Pattern DENIAL =
      Pattern.compile(
          "admission webhook \"[^\"]*\" denied|ValidatingAdmissionPolicy '[^']*'.* denied");

  /** An eviction that is abandoned in mid-call can use up its budget for minutes. */
  private static final Duration EVICTION_OVERRUN = Duration.ofSeconds(10);

  private final KubeClient api;
  private final WorkloadPort workloads;
  private final Timekeeper time = new SystemTime();

  public KubePort(KubeClient api, Map<String, String> environment) {
    this.api = api;
    this.workloads = new KubeWorkloadPort(api, environment);
  }

  @Override
  public String id() {
    return api.endpoint().url().toString();
  }

  @Override
  public Optional<String> uid(Call call) {
    return unlessForbidden(() -> api.get(call, Resource.NAMESPACES.named("kube-system")))
        .map(KubeObjects::uid);
  }

  @Override
  public WorkloadPort workloads() {
    return workloads;
  }

  @Override
  public Timekeeper time() {
    return time;
  }

  @Override
  public String kubernetesVersion(Call call) {
    return api.get(call, Resource.of("", "version"))
        .map(version -> Json.text(version, "gitVersion"))
        .orElse("");
  }

  @Override
  public List<ClusterNode> nodesMatching(Call call, String selector) {
    return api.list(
        call,
        Query.of(Resource.NODES).labels(selector),
        json -> Optional.of(KubeObjects.node(json)));
  }

  @Override
  public List<ClusterNode> nodesNamed(Call call, Collection<String> names) {
    if (names.size() <= FEW) {
      return gather(
          call,
          names,
          name ->
              api.get(call, Resource.NODES.named(name)).map(KubeObjects::node).stream().toList());
    }
    Set<String> wanted = Set.copyOf(names);
    return api.list(
        call,
        Query.of(Resource.NODES),
        json ->
            Optional.of(json)
                .filter(node -> wanted.contains(KubeObjects.name(node)))
                .map(KubeObjects::node));
  }

  @Override
  public Optional<NodeVitals> vitals(Call call, String node) {
    // The Lease first, so that the Node is no older than the heartbeat.
    String renewed =
        unlessForbidden(() -> api.get(call, Resource.LEASES.in("kube-node-lease").named(node)))
            .map(lease -> Json.text(lease, "spec", "renewTime"))
            .orElse("");
    return api.get(call, Resource.NODES.named(node)).map(json -> PortObjects.vitals(json, renewed));
  }

  @Override
  public void edit(Call call, ClusterNode node, NodeEdit edit) {
    new NodePatcher(api).patch(call, node, unused -> Optional.of(edit), false);
  }

  @Override
  public boolean editAsItIs(
      Call call, ClusterNode node, Function<ClusterNode, Optional<NodeEdit>> edit) {
    return new NodePatcher(api).patch(call, node, edit, true);
  }

  @Override
  public List<ClusterPod> pods(Call call, Set<String> nodes) {
    return gather(
        call,
        groups(nodes),
        group -> {
          PodInterner interner = new PodInterner();
          return api.list(call, podsOn(group), json -> podOn(group, json).map(interner::intern));
        });
  }

  @Override
  public <T> T foldPods(
      Call call, Set<String> nodes, Supplier<T> newTotal, BiConsumer<T, ClusterPod> add) {
    return api.fold(
            call,
            podsOn(nodes),
            newTotal,
            (total, json) -> podOn(nodes, json).ifPresent(pod -> add.accept(total, pod)))
        .total();
  }

  @Override
  public Subscription watchPods(Call call, Set<String> nodes, PodWatcher watcher) {
    Queue<Watch> watches = new ConcurrentLinkedQueue<>();
    Subscription all = () -> watches.forEach(Watch::close);
    try {
      call.forEach(
          groups(nodes),
          group ->
              watches.add(
                  ResumingWatch.start(
                      api,
                      call,
                      podsOn(group),
                      json -> podOn(group, json),
                      forward(group, watcher),
                      watcher::failed)));
    } catch (RuntimeException e) {
      all.close();
      throw e;
    }
    return all;
  }

  @Override
  public List<Budget> budgets(Call call, Set<String> namespaces) {
    return gather(
        call,
        namespaces.size() <= FEW ? namespaces : Set.of(""),
        namespace ->
            api.list(
                call,
                Query.of(Resource.BUDGETS.in(namespace)),
                json ->
                    Optional.of(PortObjects.budget(json))
                        .filter(budget -> namespaces.contains(budget.namespace()))));
  }

  @Override
  public EvictionReply evict(Call call, ClusterPod pod, OptionalLong graceSeconds) {
    JsonObject eviction =
        Json.object(
            "apiVersion",
            "policy/v1",
            "kind",
            "Eviction",
            "metadata",
            Json.object("namespace", pod.namespace(), "name", pod.name()),
            "deleteOptions",
            KubeClient.deleteOptions(pod.uid(), graceSeconds));
    return ask(
        call, new KubeClient.Message(Operation.CREATE, resource(pod).sub("eviction"), eviction));
  }

  @Override
  public EvictionReply deletePod(Call call, ClusterPod pod, OptionalLong graceSeconds) {
    return ask(
        call,
        new KubeClient.Message(
            Operation.DELETE, resource(pod), KubeClient.deleteOptions(pod.uid(), graceSeconds)));
  }

  @Override
  public Optional<Lease> lease(Call call, String namespace, String name) {
    return api.get(call, Resource.LEASES.in(namespace).named(name)).map(PortObjects::lease);
  }

  @Override
  public Optional<Lease> putLease(Call call, Lease lease) {
    Resource leases = Resource.LEASES.in(lease.namespace());
    boolean exists = lease.version().isPresent();
    // A PUT would bring a deleted Lease back, and its holder would never learn that it had lost it.
    Reply reply =
        exists
            ? api.write(
                call, Verb.MERGE_PATCH, leases.named(lease.name()), PortObjects.leaseJson(lease))
            : api.write(call, Verb.CREATE, leases, PortObjects.leaseJson(lease));
    boolean overtaken = reply.isConflict() || (exists && reply.isNotFound());
    return overtaken ? Optional.empty() : Optional.of(PortObjects.lease(reply.orThrow().json()));
  }

  @Override
  public boolean deleteLease(Call call, Lease lease) {
    JsonObject unchanged =
        Json.object("preconditions", Json.object("resourceVersion", lease.version().orElseThrow()));
    Reply reply =
        api.write(
            call,
            Verb.DELETE,
            Resource.LEASES.in(lease.namespace()).named(lease.name()),
            unchanged);
    return reply.isNotFound() || (!reply.isConflict() && reply.orThrow().succeeded());
  }

  @Override
  public void writeNodeEvent(Call call, String node, String reason, String message) {
    api.write(
            call,
            Verb.CREATE,
            Resource.of("v1", "events").in("default"),
            PortObjects.nodeEvent(node, reason, message, time.now()))
        .orThrow();
  }

  private static Optional<JsonObject> unlessForbidden(Supplier<Optional<JsonObject>> request) {
    try {
      return request.get();
    } catch (NodepoolException e) {
      if (e.code() != NodepoolException.Code.FORBIDDEN) {
        throw e;
      }
      return Optional.empty();
    }
  }

  /** The drain paces its own retries, so Retry-After is passed on and not waited out. */
  private EvictionReply ask(Call call, KubeClient.Message message) {
    HttpReply reply = api.sendOnce(call, message, EVICTION_OVERRUN);
    return EvictionReply.of(
        meaning(reply),
        reply.succeeded() ? "" : reply.message(),
        reply.retryAfter().orElse(Duration.ZERO));
  }

  private static EvictionReply.Kind meaning(HttpReply reply) {
    if (reply.succeeded()) {
      return EvictionReply.Kind.ACCEPTED;
    }
    if (reply.isNotFound() || reply.hasCause("NamespaceTerminating")) {
      return EvictionReply.Kind.ALREADY_GOING;
    }
    if (reply.status() == 429 && reply.hasCause("DisruptionBudget")) {
      return EvictionReply.Kind.REFUSED_BY_BUDGET;
    }
    if (reply.status() == 500 && reply.message().contains("more than one PodDisruptionBudget")) {
      return EvictionReply.Kind.MULTIPLE_BUDGETS;
    }
    if (DENIAL.matcher(reply.message()).find()) {
      return EvictionReply.Kind.DENIED;
    }
    // A 409 is a lost race, or a failed UID check; then the watch reports the pod gone anyway.
    if (reply.failure().code() == NodepoolException.Code.UNAVAILABLE) {
      return EvictionReply.Kind.TRY_AGAIN;
    }
    throw reply.failure();
  }

  private static List<Set<String>> groups(Set<String> nodes) {
    return nodes.size() <= FEW ? nodes.stream().map(Set::of).toList() : List.of(nodes);
  }

  private static Query podsOn(Set<String> nodes) {
    return Query.of(Resource.PODS)
        .fields(nodes.size() == 1 ? "spec.nodeName=" + nodes.iterator().next() : "spec.nodeName!=");
  }

  private static Optional<ClusterPod> podOn(Set<String> nodes, JsonObject json) {
    return nodes.contains(Json.text(json, "spec", "nodeName"))
        ? Optional.of(PodObjects.pod(json))
        : Optional.empty();
  }

  private static Watch.Handler<ClusterPod> forward(Set<String> nodes, PodWatcher watcher) {
    return new Watch.Handler<>() {
      @Override
      public void reset(List<ClusterPod> pods) {
        watcher.reset(nodes, pods);
      }

      @Override
      public void changed(JsonObject object, boolean deleted) {
        podOn(nodes, object).ifPresent(deleted ? watcher::gone : watcher::changed);
      }

      @Override
      public void failed(NodepoolException failure) {
        watcher.failed(failure);
      }
    };
  }

  static Resource resource(ClusterPod pod) {
    return Resource.PODS.in(pod.namespace()).named(pod.name());
  }

  static <K, T> List<T> gather(Call call, Collection<K> keys, Function<K, List<T>> fetch) {
    Map<K, List<T>> results = new ConcurrentHashMap<>();
    call.forEach(keys, key -> results.put(key, fetch.apply(key)));
    return keys.stream().flatMap(key -> results.getOrDefault(key, List.of()).stream()).toList();
  }
}
