package io.nodepools.aws.kops;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.kops.internal.cloud.AdminAccess;
import io.nodepools.aws.kops.internal.cloud.ClusterDeletion;
import io.nodepools.aws.kops.internal.cloud.ClusterUpdatePlanner;
import io.nodepools.aws.kops.internal.cloud.KopsContext;
import io.nodepools.aws.kops.internal.cloud.UpdateFingerprint;
import io.nodepools.aws.kops.internal.cloud.Validator;
import io.nodepools.aws.kops.internal.store.StoredCluster;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import java.net.URI;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.Function;

/**
 * Brings one running cluster into line with its store, and terminates it.
 *
 * <pre>{@code
 * ClusterUpdater updater = ClusterUpdater.builder(store, "prod.example.com").aws(aws).build();
 * Plan plan = updater.plan(ClusterUpdateOptions.defaults());
 * System.out.println(plan);
 * updater.apply(plan);
 * }</pre>
 *
 * <p>The kops program applies and deletes. On AWS this library validates and rolls, with its own
 * drain and, unless the roll is cloud-only, under the same locks as {@link KopsNodepools}; on other
 * clouds kops does that too. Calls block and fail with a {@link NodepoolException}, after which the
 * same call can be made again.
 *
 * <p>The codes are NOT_FOUND for a cluster that the store lacks, {@code CONFIGURATION} for a kops
 * program that is missing, {@code BACKEND_FAILURE} if that fails, {@code UNHEALTHY} if the cluster
 * does not validate, and for the roll those of {@link io.nodepools.Nodepools#apply(Plan)}.
 */
public final class ClusterUpdater {
  private final Calls calls = Calls.inRealTime();
  private final KopsContext context;
  private final Optional<URI> apiServer;
  private final Optional<KubeCluster> cluster;
  private final LockOptions lock;

  private record Outcome(String fingerprint, Result result) implements ClusterUpdateResult {}

  private ClusterUpdater(Builder settings) {
    this.context = new KopsContext(settings.stored, settings.binary.program(), settings.aws);
    this.apiServer = settings.apiServer;
    this.cluster = settings.cluster;
    this.lock = settings.lock;
  }

  /** Starts the updater of one of a store's clusters. The store stays the caller's to close. */
  public static Builder builder(KopsStore store, String clusterName) {
    return new Builder(store.cluster(clusterName));
  }

  /**
   * Works out what an update would do, without writing anything. The plan lists the machines that
   * are outdated now; which others an apply outdates is known only afterwards.
   */
  public Plan plan(ClusterUpdateOptions options) {
    try (AdminAccess access = access()) {
      return calls.plan(new ClusterUpdatePlanner(context, access, lock), options);
    }
  }

  /**
   * Restores a plan from its {@link Plan#toJson}, in any process that has the same store.
   *
   * @throws NodepoolException {@code INVALID_ARGUMENT} if the JSON is no plan, was edited, is for
   *     another cluster, or has keepers, which the other {@code readPlan} must be given; {@code
   *     UNSUPPORTED} if a later release wrote it
   */
  public Plan readPlan(String json) {
    return readPlan(json, Optional.empty());
  }

  /**
   * Restores a plan that has keepers, which are not stored. The options are refused unless they are
   * those that were planned.
   */
  public Plan readPlan(String json, ClusterUpdateOptions options) {
    return readPlan(json, Optional.of(options));
  }

  private Plan readPlan(String json, Optional<ClusterUpdateOptions> options) {
    try (AdminAccess access = access()) {
      return calls.readPlan(new ClusterUpdatePlanner(context, access, lock), json, options);
    }
  }

  /**
   * Carries out the update that a plan of this class shows. It is stale once the cluster, an
   * instance group or a secret has changed in the store. Machines that have become outdated
   * meanwhile are replaced too.
   */
  public ClusterUpdateResult apply(Plan plan) {
    return apply(plan, RunOptions.defaults());
  }

  /** Carries out a plan, with a deadline or a listener. */
  public ClusterUpdateResult apply(Plan plan, RunOptions run) {
    return update(run, planner -> calls.applyPlan(planner, plan, run));
  }

  /** Applies, validates, rolls and prunes. */
  public ClusterUpdateResult update(ClusterUpdateOptions options) {
    return update(options, RunOptions.defaults());
  }

  /** Does so with a deadline, or a listener that also hears what kops prints. */
  public ClusterUpdateResult update(ClusterUpdateOptions options, RunOptions run) {
    return update(run, planner -> calls.apply(planner, options, run));
  }

  /**
   * Whether the cluster, an instance group, a secret or a keeper differs from what the update with
   * this fingerprint began with. It reads only the store. For no earlier update, pass the empty
   * text.
   */
  public boolean isDue(String fingerprint, Map<String, String> keepers) {
    UpdateFingerprint.checkFormat(fingerprint);
    return !calls
        .read(call -> UpdateFingerprint.read(call, context.stored(), keepers))
        .toString()
        .equals(fingerprint);
  }

  /** Validates the cluster once. Being unable to ask is an exception, not a failure in the list. */
  public ClusterValidation validate() {
    return read((call, access) -> new Validator(context, access).once(call));
  }

  /**
   * Opens a connection as an administrator, for the caller to close. Its certificate is signed with
   * the authority in the store, and lasts 18 hours.
   */
  public KubeCluster connect() {
    return read((call, access) -> access.open(call));
  }

  /**
   * Deletes the cluster's cloud resources and then its state, <b>with every machine and volume and
   * without a drain</b>. The confirmation is the cluster's name. It is refused beforehand as {@link
   * KopsStore#deleteClusterState} is. An absent cluster is no failure.
   */
  public Result terminate(String confirmation) {
    return terminate(confirmation, TerminateOptions.defaults(), RunOptions.defaults());
  }

  /** Terminates with other limits on kops's passes, a deadline or a listener. */
  public Result terminate(String confirmation, TerminateOptions options, RunOptions run) {
    Checks.confirmation(confirmation, context.name());
    String title = "terminate cluster " + context.name();
    refuseDetach(title, run);
    return calls.change(title, run, call -> ClusterDeletion.run(call, context, options));
  }

  private ClusterUpdateResult update(RunOptions run, Function<ClusterUpdatePlanner, Result> work) {
    refuseDetach("update cluster " + context.name(), run);
    try (AdminAccess access = access()) {
      ClusterUpdatePlanner planner = new ClusterUpdatePlanner(context, access, lock);
      Result result = work.apply(planner);
      return new Outcome(planner.fingerprint(), result);
    }
  }

  private <T> T read(BiFunction<Call, AdminAccess, T> reading) {
    try (AdminAccess access = access()) {
      return calls.read(call -> reading.apply(call, access));
    }
  }

  private static void refuseDetach(String title, RunOptions run) {
    if (run.detach()) {
      throw new NodepoolException(
          Code.UNSUPPORTED,
          "Cannot detach from '" + title + "': this process has to see it through");
    }
  }

  private AdminAccess access() {
    return new AdminAccess(context, cluster, apiServer);
  }

  /** Builds a {@link ClusterUpdater}. Connections that are handed in are never closed. */
  public static final class Builder {
    private final StoredCluster stored;
    private KopsBinary binary = KopsBinary.onPath();
    private Optional<AwsConnection> aws = Optional.empty();
    private Optional<KubeCluster> cluster = Optional.empty();
    private Optional<URI> apiServer = Optional.empty();
    private LockOptions lock = LockOptions.defaults();

    private Builder(StoredCluster stored) {
      this.stored = stored;
    }

    /** Sets the kops program; by default the one on the {@code PATH}. */
    public Builder binary(KopsBinary program) {
      binary = requireNonNull(program, "binary");
      return this;
    }

    /** Sets the connection to the cluster's account and region, which a cluster on AWS needs. */
    public Builder aws(AwsConnection connection) {
      aws = Optional.of(connection);
      return this;
    }

    /**
     * Reaches Kubernetes through this connection, rather than as {@link ClusterUpdater#connect}
     * does.
     */
    public Builder kubernetes(KubeCluster connection) {
      cluster = Optional.of(connection);
      return this;
    }

    /**
     * Sets the address for {@link ClusterUpdater#connect}; by default the API's load balancer or
     * public name.
     */
    public Builder apiServer(URI address) {
      Checks.that(
          "https".equals(address.getScheme()) && address.getHost() != null,
          "apiServer",
          address,
          "must be an https URL");
      apiServer = Optional.of(address);
      return this;
    }

    /** Sets how each instance group is locked while it is rolled. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Returns the updater, without a request. */
    public ClusterUpdater build() {
      ModuleVersions.check("sdk-aws", ClusterUpdater.class);
      return new ClusterUpdater(this);
    }
  }
}
