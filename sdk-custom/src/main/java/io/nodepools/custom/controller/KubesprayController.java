package io.nodepools.custom.controller;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.custom.JobRunner;
import io.nodepools.custom.KubesprayCluster;
import io.nodepools.custom.Variables;
import io.nodepools.custom.internal.Ids;
import io.nodepools.custom.internal.SpecRules;
import io.nodepools.internal.Checks;
import io.nodepools.kube.KubeCluster;
import java.time.Duration;
import java.util.HashSet;
import java.util.Set;

/**
 * Watches CustomCluster, CustomMachine and AttachedCluster objects and their Secrets, and drives
 * {@link KubesprayCluster} from them. Of several that run at once, one leads and the others wait.
 *
 * <pre>{@code
 * try (KubeCluster management = KubeCluster.inCluster();
 *     KubesprayController controller =
 *         KubesprayController.builder(management, JobRunner.in("nodepools-system")).start()) {
 *   shutdown.await();
 * }
 * }</pre>
 *
 * <p>Whoever writes an object does not gain the controller's rights. Secrets come from the object's
 * own namespace, a kubeconfig may not run a command or read a file, variables are refused unless
 * they are allowed by name, and playbooks run only as Jobs that have no service account token.
 * Deleting an object leaves its machines alone unless its spec confirms termination.
 */
public final class KubesprayController implements AutoCloseable {
  private final Leadership leadership;

  private KubesprayController(Settings settings) {
    leadership = new Leadership(settings);
  }

  /**
   * Starts the settings of a controller. The Jobs' namespace is the controller's own: it also holds
   * the leader's Lease, each cluster's record and copies of the keys, so nobody else should have
   * rights in it. {@link JobRunner#keepOnCancel} is always on, for the next leader to adopt a Job.
   */
  public static Builder builder(KubeCluster management, JobRunner jobs) {
    return new Builder(management, jobs);
  }

  /** Returns the definitions of the three kinds, as YAML for {@code kubectl apply}. */
  public static String crds() {
    return Manifests.crds();
  }

  /**
   * Returns the controller's namespace, its service account {@code nodepools-controller} and that
   * account's roles, as YAML for {@code kubectl apply}.
   */
  public static String rbac(String namespace) {
    return Manifests.rbac(namespace);
  }

  /** Whether this controller is the one that does the work now. */
  public boolean isLeader() {
    return leadership.isLeader();
  }

  /** Stops the work and gives up the lead. Running Jobs carry on, and the connection stays open. */
  @Override
  public void close() {
    leadership.close();
  }

  /** The settings of a {@link KubesprayController}. */
  public static final class Builder {
    private final KubeCluster management;
    private final JobRunner jobs;
    private final Set<String> allowedVariables = new HashSet<>();
    private String watched = "";
    private int concurrency = 4;
    private Duration recheck = Duration.ofMinutes(2);
    private Duration machineRecheck = Duration.ofHours(1);
    private Duration firstRetry = Duration.ofSeconds(10);
    private Duration leaseDuration = Duration.ofSeconds(30);

    private Builder(KubeCluster management, JobRunner jobs) {
      this.management = requireNonNull(management, "management");
      this.jobs = jobs.toBuilder().keepOnCancel(true).build();
    }

    /** Serves the objects of this namespace only, rather than those of all. */
    public Builder watchNamespace(String namespace) {
      Checks.dnsLabel("namespace", namespace, 63);
      watched = namespace;
      return this;
    }

    /**
     * Lets objects set this Ansible variable; by default they may set none. Kubespray puts many
     * variables into command lines, so allowing one may let an object's author run commands in a
     * Job.
     */
    public Builder allowVariable(String name) {
      SpecRules.checkVariables("allowVariable", Variables.none().with(name, null));
      allowedVariables.add(name);
      return this;
    }

    /** Sets how many objects of each kind are worked on at once; 4 by default. */
    public Builder concurrency(int objects) {
      Checks.positive("concurrency", objects);
      concurrency = objects;
      return this;
    }

    /** Sets how often an unchanged cluster, attached or not, is looked at; 2 minutes by default. */
    public Builder recheckPeriod(Duration period) {
      Checks.positive("recheckPeriod", period);
      recheck = period;
      return this;
    }

    /** Sets how often a Job logs in to machines that worked the last time; hourly by default. */
    public Builder machineRecheckPeriod(Duration period) {
      Checks.positive("machineRecheckPeriod", period);
      machineRecheck = period;
      return this;
    }

    /**
     * Sets the wait after a failure, which doubles up to 64 times itself; 10 seconds by default.
     */
    public Builder retryPeriod(Duration period) {
      Checks.that(period.toMillis() >= 1, "retryPeriod", period, "must be at least a millisecond");
      firstRetry = period;
      return this;
    }

    /** Sets how long the others wait for a leader that has died; 30 seconds by default. */
    public Builder leaseDuration(Duration duration) {
      Checks.that(
          duration.toSeconds() >= 1 && duration.toDays() < 1,
          "leaseDuration",
          duration,
          "must be at least 1 second and under a day");
      leaseDuration = duration;
      return this;
    }

    /**
     * Starts the controller and returns without waiting for it to lead. Fails with {@code
     * FORBIDDEN}, naming each missing permission, or with {@code CONFIGURATION} if the definitions
     * have not been applied.
     */
    public KubesprayController start() {
      // The suffix tells two controllers in one process apart, and a restarted pod from its past.
      String identity = LockOptions.defaults().holder() + " " + Ids.random(8);
      Settings settings =
          new Settings(
              management,
              jobs,
              watched,
              identity,
              Set.copyOf(allowedVariables),
              concurrency,
              recheck,
              machineRecheck,
              firstRetry,
              leaseDuration);
      Manifests.check(settings);
      return new KubesprayController(settings);
    }
  }
}
