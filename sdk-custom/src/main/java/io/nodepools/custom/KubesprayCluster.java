package io.nodepools.custom;

import static java.util.Objects.requireNonNull;

import io.nodepools.HealthCheck;
import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.custom.internal.cluster.ClusterCalls;
import io.nodepools.custom.internal.cluster.KubesprayBackend;
import io.nodepools.custom.internal.cluster.KubesprayContext;
import io.nodepools.custom.internal.run.KubeJobRunner;
import io.nodepools.custom.internal.run.ProcessRunner;
import io.nodepools.custom.internal.run.Runner;
import io.nodepools.custom.internal.state.DirectoryStore;
import io.nodepools.custom.internal.state.KubeStore;
import io.nodepools.custom.internal.state.StateStore;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Backend;
import io.nodepools.spi.Calls;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One Kubernetes cluster on your own machines, installed and changed by Kubespray.
 *
 * <pre>{@code
 * KubesprayCluster prod =
 *     KubesprayCluster.builder("prod")
 *         .runner(LocalRunner.in(Path.of("/opt/kubespray")))
 *         .stateIn(Path.of("/var/lib/clusters"))
 *         .build();
 * Plan plan = prod.plan(clusterSpec);
 * System.out.println(plan);
 * prod.apply(plan);
 * }</pre>
 *
 * <p>Calls block until their work is done, stop when the thread is interrupted, and fail with a
 * {@link NodepoolException}. After any failure or crash, make the same call again, from any process
 * that has the same state. One change runs at a time; a second is {@code BUSY}. This class holds no
 * resources and is safe for use by several threads.
 *
 * <p>A change fails with {@code CONFIGURATION} if Ansible or Kubespray is missing, {@code
 * BACKEND_FAILURE} if a playbook fails, and for its drains and rollouts with the codes of {@link
 * Nodepools#apply(Plan)}.
 */
public final class KubesprayCluster {
  private static final int LONGEST_NAME = 40;

  private final String name;
  private final ClusterCalls calls;

  KubesprayCluster(KubesprayContext context) {
    this.name = context.name();
    this.calls = new ClusterCalls(context);
  }

  /** Starts a cluster whose name is at most 40 lower-case letters, digits or '-'. */
  public static Builder builder(String name) {
    Checks.dnsLabel("cluster name", name, LONGEST_NAME);
    return new Builder(name);
  }

  /** The abilities and rules of worker pools, for the testkit's fake. */
  public static Backend<KubespraySpec> backend() {
    return new KubesprayBackend();
  }

  /** The name under which the cluster is recorded. */
  public String name() {
    return name;
  }

  /** Works out what {@link #reconcile} would do, writing nothing and running no playbook. */
  public Plan plan(ClusterSpec spec) {
    return plan(spec, ReconcileOptions.defaults());
  }

  /** Works out what a reconcile with these options would do. */
  public Plan plan(ClusterSpec spec, ReconcileOptions options) {
    return calls.plan(spec, options);
  }

  /**
   * Restores the plan of a reconcile or a termination from its {@link Plan#toJson}, in any process
   * that has the same state.
   *
   * @throws NodepoolException {@code INVALID_ARGUMENT} if the JSON is no plan, was edited, is for
   *     another cluster, or has variables or health checks, which the other {@code readPlan} must
   *     be given; {@code UNSUPPORTED} if a later release wrote it
   */
  public Plan readPlan(String json) {
    return calls.readPlan(json);
  }

  /**
   * Restores the plan of a reconcile that has variables or {@link HealthCheck#named named} health
   * checks, neither of which is stored. The spec and the options are refused unless they are those
   * that were planned.
   */
  public Plan readPlan(String json, ClusterSpec spec, ReconcileOptions options) {
    return calls.readPlan(json, spec, options);
  }

  /** Carries out a plan made by this class, unless it is stale. */
  public Result apply(Plan plan) {
    return apply(plan, RunOptions.defaults());
  }

  /** Carries out a plan, with a deadline or a listener. */
  public Result apply(Plan plan, RunOptions run) {
    return calls.apply(plan, run);
  }

  /**
   * Installs the cluster, or makes it what the spec says. <b>A machine that has a role and gets
   * none from the spec is drained and wiped</b>, also one that {@link #nodepools()} added; {@link
   * ClusterStatus#spec} has those.
   */
  public Result reconcile(ClusterSpec spec) {
    return reconcile(spec, ReconcileOptions.defaults(), RunOptions.defaults());
  }

  /** Reconciles with other rules for drains and dead machines, a deadline or a listener. */
  public Result reconcile(ClusterSpec spec, ReconcileOptions options, RunOptions run) {
    return calls.reconcile(spec, options, run);
  }

  /**
   * Records a cluster that is already running, and changes no machine. Names, versions and the
   * control plane are compared with its Nodes, and the etcd members with the machines that hold its
   * data; the other settings are taken on trust. For a cluster that is recorded already it does
   * nothing.
   */
  public Result adopt(ClusterSpec spec) {
    return adopt(spec, RunOptions.defaults());
  }

  /** Adopts with a deadline or a listener. */
  public Result adopt(ClusterSpec spec, RunOptions run) {
    return calls.adopt(spec, run);
  }

  /** Works out what {@link #terminate} would do. The confirmation is the cluster's name. */
  public Plan planTermination(String confirmation, DeadMachines dead) {
    return calls.planTermination(confirmation, dead);
  }

  /**
   * <b>Wipes every machine that has a role</b>, with no drain, and deletes the record. The
   * confirmation is the cluster's name. With nothing recorded it succeeds.
   */
  public Result terminate(String confirmation) {
    return terminate(confirmation, DeadMachines.none(), RunOptions.defaults());
  }

  /** Terminates a cluster that has dead machines, or with a deadline or a listener. */
  public Result terminate(String confirmation, DeadMachines dead, RunOptions run) {
    return calls.terminate(confirmation, dead, run);
  }

  /**
   * Deletes the record once any run has ended, and leaves the machines as they are. The
   * confirmation is the cluster's name.
   */
  public Result forget(String confirmation) {
    return calls.forget(confirmation);
  }

  /** Returns the cluster's status if it is recorded. It takes no lock and runs no playbook. */
  public Optional<ClusterStatus> status() {
    return calls.status();
  }

  /**
   * Logs in to these machines, which need not be the cluster's, and changes none. Returns what is
   * wrong by each machine's name, and so nothing if all work.
   */
  public Map<String, String> probe(List<Machine> machines, RunOptions run) {
    return calls.probe(machines, run);
  }

  /**
   * Writes the inventory that Kubespray is given for this spec into a new directory that only its
   * owner can read: {@code inventory.json} with every host and variable, {@code known_hosts}, and
   * links to the SSH keys. A key that lies in a Secret is left for you to put where the inventory
   * expects it. No machine is contacted, and the credentials that Kubespray has generated are not
   * written.
   */
  public void exportInventory(ClusterSpec spec, Path directory) {
    calls.exportInventory(spec, directory);
  }

  /** Connects to the installed cluster as its administrator. The caller closes the connection. */
  public KubeCluster connect() {
    return KubeCluster.fromKubeconfigText(calls.kubeconfig());
  }

  /** Returns the installed cluster's worker pools, for the caller to close. */
  public Nodepools<KubespraySpec> nodepools() {
    return nodepools(DeadMachines.none());
  }

  /** Returns the worker pools, with exceptions for machines that cannot be reached. */
  public Nodepools<KubespraySpec> nodepools(DeadMachines dead) {
    return calls.nodepools(dead);
  }

  @Override
  public String toString() {
    return "KubesprayCluster " + name;
  }

  /** Builds a {@link KubesprayCluster}. It needs a runner and a place for the state. */
  public static final class Builder {
    private final String name;
    private @Nullable Runner runner;
    private @Nullable Function<LockOptions, StateStore> store;
    private LockOptions lock = LockOptions.defaults();

    private Builder(String name) {
      this.name = name;
    }

    /** Runs playbooks as child processes. */
    public Builder runner(LocalRunner settings) {
      runner = new ProcessRunner(requireNonNull(settings, "runner"));
      return this;
    }

    /** Runs playbooks as Jobs in this cluster, whose connection is never closed. */
    public Builder runner(KubeCluster management, JobRunner settings) {
      runner = new KubeJobRunner(management, settings, name);
      return this;
    }

    /** Keeps the state, which holds secrets, in a private subdirectory with the cluster's name. */
    public Builder stateIn(Path directory) {
      requireNonNull(directory, "directory");
      store =
          options -> {
            Checks.that(
                options.expiry().equals(LockOptions.defaults().expiry()),
                "lockExpiry",
                options.expiry(),
                "does not apply: a directory is locked by the operating system");
            return new DirectoryStore(directory, name, options.holder());
          };
      return this;
    }

    /** Keeps the state in a ConfigMap and a Secret of this cluster, which is never closed. */
    public Builder stateIn(KubeCluster management, String namespace) {
      Checks.dnsLabel("namespace", namespace, 63);
      store =
          options ->
              new KubeStore(
                  management, namespace, name, options.toBuilder().namespace(namespace).build());
      return this;
    }

    /**
     * Sets the name that other callers see while this one holds the lock. The lock is always beside
     * the state, and cannot be off: two runs at once would wreck the cluster.
     */
    public Builder lockHolder(String holder) {
      lock = lock.toBuilder().holder(holder).build();
      return this;
    }

    /** Sets how long a dead holder's lock lasts, for state in a cluster; 60 seconds by default. */
    public Builder lockExpiry(Duration expiry) {
      lock = lock.toBuilder().expiry(expiry).build();
      return this;
    }

    /** Returns the cluster. Nothing is read or written yet. */
    public KubesprayCluster build() {
      ModuleVersions.check("sdk-custom", KubesprayCluster.class);
      if (runner == null || store == null) {
        throw new IllegalArgumentException(
            (runner == null ? "runner" : "stateIn") + " must be set");
      }
      return new KubesprayCluster(
          new KubesprayContext(
              name,
              runner,
              store.apply(lock),
              lock,
              Calls.inRealTime(),
              KubeCluster::fromKubeconfigText));
    }
  }
}
