package io.nodepools.aws.capa;

import static java.util.Objects.requireNonNull;

import io.nodepools.NodepoolException;
import io.nodepools.aws.capa.internal.CapaKind;
import io.nodepools.aws.capa.internal.CapaRules;
import io.nodepools.aws.capa.internal.ClusterLocation;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.kube.internal.controller.ControllerDefinition;
import io.nodepools.kube.internal.controller.ControllerSettings;
import io.nodepools.kube.internal.controller.Leadership;
import io.nodepools.kube.internal.controller.Manifests;
import io.nodepools.spi.Calls;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Watches CapaCluster objects, what they refer to and what is made for them, and drives {@link
 * CapaCluster} from them. Of several that run at once, one leads and the others wait. It needs the
 * optional dependency {@code io.kubernetes:client-java-extended}.
 *
 * <pre>{@code
 * try (KubeCluster management = KubeCluster.inCluster();
 *     CapaController controller = CapaController.builder(management, "nodepools-system").start()) {
 *   Thread.currentThread().join();
 * }
 * }</pre>
 *
 * <p>Whoever writes an object does not gain the controller's rights. Secrets and ConfigMaps come
 * from the object's own namespace, and AWS is called with that object's keys alone. Deleting an
 * object leaves its cluster running unless its spec confirms termination.
 */
public final class CapaController implements AutoCloseable {
  private static final String DEFAULT_NAMESPACE = "nodepools-system";

  private final Leadership leadership;

  private CapaController(ControllerDefinition definition) {
    leadership = new Leadership(definition);
  }

  /**
   * Starts the settings of a controller. The namespace is its own, and holds the leader's Lease.
   */
  public static Builder builder(KubeCluster management, String namespace) {
    Checks.dnsLabel("namespace", namespace, 63);
    return new Builder(requireNonNull(management, "management"), namespace);
  }

  /** Returns the definition of the kind, as YAML for {@code kubectl apply}. */
  public static String crds() {
    return manifests(DEFAULT_NAMESPACE, ClusterLocation.PROVIDER_NAMESPACE).crds();
  }

  /**
   * Returns the controller's namespace, its service account {@code nodepools-capa-controller} and
   * that account's roles, as YAML for {@code kubectl apply}.
   *
   * @param providerNamespace where CAPA runs, which is usually {@code capa-system}
   */
  public static String rbac(String namespace, String providerNamespace) {
    return manifests(namespace, providerNamespace).rbac();
  }

  /** Whether this controller is the one that does the work now. */
  public boolean isLeader() {
    return leadership.isLeader();
  }

  /** Stops the work and gives up the lead. The connection stays open. */
  @Override
  public void close() {
    leadership.close();
  }

  private static Manifests manifests(String namespace, String providerNamespace) {
    return new Manifests(
        CapaController.class,
        Map.of(
            DEFAULT_NAMESPACE, namespace, ClusterLocation.PROVIDER_NAMESPACE, providerNamespace));
  }

  /** The settings of a {@link CapaController}. */
  public static final class Builder {
    private final KubeCluster management;
    private final String home;
    private final ControllerSettings.Choices shared = new ControllerSettings.Choices();
    private String providerNamespace = ClusterLocation.PROVIDER_NAMESPACE;
    private Optional<URI> awsEndpoint = Optional.empty();

    private Builder(KubeCluster management, String home) {
      this.management = management;
      this.home = home;
    }

    /** Sets the namespace in which CAPA runs; {@code capa-system} by default. */
    public Builder providerNamespace(String namespace) {
      Checks.dnsLabel("providerNamespace", namespace, 63);
      providerNamespace = namespace;
      return this;
    }

    /** Sends the controller's requests for AWS to an emulator; by default they go to AWS. */
    public Builder awsEndpoint(URI address) {
      awsEndpoint = Optional.of(CapaRules.checkEndpoint(address));
      return this;
    }

    /** Serves the objects of this namespace only; by default those of all. */
    public Builder watchNamespace(String namespace) {
      shared.watchNamespace(namespace);
      return this;
    }

    /** Sets how many objects are worked on at once; 4 by default. None is held during a wait. */
    public Builder concurrency(int objects) {
      shared.concurrency(objects);
      return this;
    }

    /** Sets how often a ready and unchanged cluster is looked at; 2 minutes by default. */
    public Builder recheckPeriod(Duration period) {
      shared.recheckPeriod(period);
      return this;
    }

    /**
     * Sets how often a cluster that is not ready is looked at, and the wait after a failure, which
     * doubles up to 64 times itself; 10 seconds by default.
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
     * FORBIDDEN}, naming each missing permission; with {@code CONFIGURATION} if a definition, CAPA
     * or a jar is missing; and with {@code UNSUPPORTED} if Cluster API is too old.
     */
    public CapaController start() {
      ModuleVersions.check("sdk-aws", CapaController.class);
      try {
        Class.forName("io.kubernetes.client.extended.leaderelection.LeaderElector");
      } catch (ClassNotFoundException e) {
        throw new NodepoolException(
            NodepoolException.Code.CONFIGURATION,
            "The controller needs io.kubernetes:client-java-extended on the class path",
            e);
      }
      ControllerSettings settings = shared.settings(management, home);
      Calls.on(management)
          .read(
              call -> {
                CapaKind.requireInstalled(management.api(), call, providerNamespace);
                return true;
              });
      CapaReconciler reconciler = new CapaReconciler(settings, providerNamespace, awsEndpoint);
      return new CapaController(
          new ControllerDefinition(
              settings,
              manifests(home, providerNamespace),
              List.of(reconciler),
              reconciler.watched()));
    }
  }
}
