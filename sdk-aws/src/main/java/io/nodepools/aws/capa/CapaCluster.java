package io.nodepools.aws.capa;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.aws.capa.internal.CapaPlanner;
import io.nodepools.aws.capa.internal.CapaRequest;
import io.nodepools.aws.capa.internal.CapaRules;
import io.nodepools.aws.capa.internal.ClusterLocation;
import io.nodepools.aws.capa.internal.ClusterReading;
import io.nodepools.aws.capa.internal.ClusterRecord;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import java.net.URI;
import java.time.Duration;
import java.util.Optional;

/**
 * One Kubernetes cluster on AWS, made by Cluster API 1.11 or later and its AWS provider (CAPA) in a
 * management cluster.
 *
 * <pre>{@code
 * CapaCluster shop = CapaCluster.builder(management, "shops", "shop").build();
 * Plan plan = shop.plan(capaSpec);
 * System.out.println(plan);
 * shop.apply(plan);
 * }</pre>
 *
 * <p>Calls block until their work is done, and after any failure or crash you make the same call
 * again. They fail with a {@link NodepoolException}, and with these codes before any change:
 *
 * <ul>
 *   <li>{@code CONFIGURATION} if Cluster API or CAPA is not installed, and {@code UNSUPPORTED} if
 *       it is too old or the spec changes what is fixed;
 *   <li>{@code NOT_FOUND} for a missing Secret or ConfigMap, {@code UNAUTHENTICATED} for keys that
 *       AWS refuses, and {@code FORBIDDEN} for a permission that the management cluster or IAM's
 *       policy simulator denies;
 *   <li>{@code CONFLICT} if a name is somebody else's, or an object is paused or being deleted;
 *   <li>{@code BLOCKED} for a version that Kubernetes cannot go to, and {@code BUSY} during another
 *       change.
 * </ul>
 *
 * <p>This class holds no resources and is safe for use by several threads.
 */
public final class CapaCluster {
  private final ClusterLocation location;

  CapaCluster(ClusterLocation location) {
    this.location = location;
  }

  /**
   * Starts a cluster in this namespace of the management cluster, whose connection is never closed.
   * The name is at most 40 lower-case letters, digits or '-'.
   */
  public static Builder builder(KubeCluster management, String namespace, String name) {
    Checks.dnsLabel("namespace", namespace, 63);
    Checks.dnsLabel("cluster name", name, 40);
    return new Builder(requireNonNull(management, "management"), namespace, name);
  }

  /** Works out what {@link #reconcile} would do, writing nothing. */
  public Plan plan(CapaSpec spec) {
    return plan(CapaRequest.reconcile(spec));
  }

  /**
   * Restores the plan that {@link Plan#toJson} wrote, in this or another process. It fails with
   * {@code INVALID_ARGUMENT} if the JSON was edited, or is for another cluster or server address.
   */
  public Plan readPlan(String json) {
    try (CapaPlanner planner = new CapaPlanner(location, true)) {
      return location.calls().readPlan(planner, json, Optional.empty());
    }
  }

  /** Carries out a plan made for this cluster, or fails with {@code STALE_PLAN}. */
  public Result apply(Plan plan) {
    return apply(plan, RunOptions.defaults());
  }

  /** Carries out a plan, with a deadline or a listener. */
  public Result apply(Plan plan, RunOptions run) {
    try (CapaPlanner planner = new CapaPlanner(location, true)) {
      return location.calls().applyPlan(planner, plan, run);
    }
  }

  /**
   * Makes the cluster, or makes it what the spec says, and waits until it is ready. <b>A worker
   * group that the spec no longer has is drained by Cluster API and deleted.</b>
   */
  public Result reconcile(CapaSpec spec) {
    return reconcile(spec, RunOptions.defaults());
  }

  /** Reconciles with a deadline or a listener. The limit for one wait applies to each machine. */
  public Result reconcile(CapaSpec spec, RunOptions run) {
    return apply(CapaRequest.reconcile(spec), run);
  }

  /** Works out what {@link #terminate} would do. The confirmation is the cluster's name. */
  public Plan planTermination(String confirmation) {
    Checks.confirmation(confirmation, location.name());
    return plan(CapaRequest.terminate(Optional.empty()));
  }

  /**
   * <b>Destroys the cluster</b>, with no drain, and removes what was made for it. The confirmation
   * is the cluster's name. With no such cluster it succeeds, and touches nothing.
   */
  public Result terminate(String confirmation) {
    return terminate(confirmation, RunOptions.defaults());
  }

  /** Terminates with a deadline or a listener. */
  public Result terminate(String confirmation, RunOptions run) {
    Checks.confirmation(confirmation, location.name());
    return apply(CapaRequest.terminate(Optional.empty()), run);
  }

  /** Returns the cluster's status if it is recorded. It takes no lock and asks nothing of AWS. */
  public Optional<CapaStatus> status() {
    return location
        .calls()
        .read(
            call ->
                ClusterRecord.read(location, call)
                    .map(
                        record ->
                            new CapaStatus(
                                record, new ClusterReading(location, call, record.id()))));
  }

  @Override
  public String toString() {
    return "CapaCluster " + location.namespace() + "/" + location.name();
  }

  private Plan plan(CapaRequest request) {
    try (CapaPlanner planner = new CapaPlanner(location, true)) {
      return location.calls().plan(planner, request);
    }
  }

  private Result apply(CapaRequest request, RunOptions run) {
    try (CapaPlanner planner = new CapaPlanner(location, true)) {
      return location.calls().apply(planner, request, run);
    }
  }

  /** Builds a {@link CapaCluster}. */
  public static final class Builder {
    private final KubeCluster management;
    private final String namespace;
    private final String name;
    private String providerNamespace = ClusterLocation.PROVIDER_NAMESPACE;
    private Optional<URI> awsEndpoint = Optional.empty();
    private LockOptions lock = LockOptions.defaults();

    private Builder(KubeCluster management, String namespace, String name) {
      this.management = management;
      this.namespace = namespace;
      this.name = name;
    }

    /**
     * Sets the namespace in which CAPA runs; {@code capa-system} by default. It gets the cluster's
     * record, its lock and a copy of its keys.
     */
    public Builder providerNamespace(String namespace) {
      Checks.dnsLabel("providerNamespace", namespace, 63);
      providerNamespace = namespace;
      return this;
    }

    /** Sends this library's requests for AWS to an emulator; by default they go to AWS. */
    public Builder awsEndpoint(URI address) {
      awsEndpoint = Optional.of(CapaRules.checkEndpoint(address));
      return this;
    }

    /** Sets the name that other callers see during a change; by default the user and process id. */
    public Builder lockHolder(String holder) {
      lock = lock.toBuilder().holder(holder).build();
      return this;
    }

    /** Sets how long a dead holder's lock lasts; 60 seconds by default. */
    public Builder lockExpiry(Duration expiry) {
      lock = lock.toBuilder().expiry(expiry).build();
      return this;
    }

    /** Returns the cluster. Nothing is read or written yet. */
    public CapaCluster build() {
      ModuleVersions.check("sdk-aws", CapaCluster.class);
      return new CapaCluster(
          new ClusterLocation(management, namespace, name, providerNamespace, awsEndpoint, lock));
    }
  }
}
