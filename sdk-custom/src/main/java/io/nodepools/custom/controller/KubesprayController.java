package io.nodepools.custom.controller;

import static java.util.Objects.requireNonNull;

import io.nodepools.custom.JobRunner;
import io.nodepools.custom.KubesprayCluster;
import io.nodepools.custom.Variables;
import io.nodepools.custom.internal.ClusterSpecRules;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.kube.internal.controller.ControllerDefinition;
import io.nodepools.kube.internal.controller.ControllerSettings;
import io.nodepools.kube.internal.controller.Leadership;
import io.nodepools.kube.internal.controller.Manifests;
import io.nodepools.spi.kube.Resource;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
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
  private static final String DEFAULT_NAMESPACE = "nodepools-system";

  private final Leadership leadership;

  private KubesprayController(KubesprayControllerSettings settings) {
    ControllerSettings shared = settings.shared();
    leadership =
        new Leadership(
            new ControllerDefinition(
                shared,
                manifests(shared.home()),
                List.of(
                    new ClusterReconciler(settings),
                    new MachineReconciler(settings),
                    new AttachedReconciler(settings)),
                List.of(ControllerDefinition.Input.each(Resource.SECRETS.in(shared.watched())))));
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
    return manifests(DEFAULT_NAMESPACE).crds();
  }

  /**
   * Returns the controller's namespace, its service account {@code nodepools-controller} and that
   * account's roles, as YAML for {@code kubectl apply}.
   */
  public static String rbac(String namespace) {
    return manifests(namespace).rbac();
  }

  static Manifests manifests(String namespace) {
    return new Manifests(KubesprayController.class, Map.of(DEFAULT_NAMESPACE, namespace));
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
    private final ControllerSettings.Choices shared = new ControllerSettings.Choices();
    private Duration machineRecheck = Duration.ofHours(1);

    private Builder(KubeCluster management, JobRunner jobs) {
      this.management = requireNonNull(management, "management");
      this.jobs = jobs.toBuilder().keepOnCancel(true).build();
    }

    /** Serves the objects of this namespace only, rather than those of all. */
    public Builder watchNamespace(String namespace) {
      shared.watchNamespace(namespace);
      return this;
    }

    /**
     * Lets objects set this Ansible variable; by default they may set none. Kubespray puts many
     * variables into command lines, so allowing one may let an object's author run commands in a
     * Job.
     */
    public Builder allowVariable(String name) {
      ClusterSpecRules.checkVariables("allowVariable", Variables.none().with(name, null));
      allowedVariables.add(name);
      return this;
    }

    /** Sets how many objects of each kind are worked on at once; 4 by default. */
    public Builder concurrency(int objects) {
      shared.concurrency(objects);
      return this;
    }

    /** Sets how often an unchanged cluster, attached or not, is looked at; 2 minutes by default. */
    public Builder recheckPeriod(Duration period) {
      shared.recheckPeriod(period);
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
      shared.retryPeriod(period);
      return this;
    }

    /** Sets how long the others wait for a leader that has died; 30 seconds by default. */
    public Builder leaseDuration(Duration duration) {
      shared.leaseDuration(duration);
      return this;
    }

    /**
     * Starts the controller and returns without waiting for it to lead. Fails with {@code
     * FORBIDDEN}, naming each missing permission, or with {@code CONFIGURATION} if the definitions
     * have not been applied.
     */
    public KubesprayController start() {
      ModuleVersions.check("sdk-custom", KubesprayController.class);
      return new KubesprayController(
          new KubesprayControllerSettings(
              shared.settings(management, jobs.namespace()),
              jobs,
              Set.copyOf(allowedVariables),
              machineRecheck));
    }
  }
}
