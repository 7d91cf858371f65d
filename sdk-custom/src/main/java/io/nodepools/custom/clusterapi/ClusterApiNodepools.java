package io.nodepools.custom.clusterapi;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Backend;
import io.nodepools.spi.Calls;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes {@link Nodepools} of the MachineDeployments and MachinePools of one Cluster.
 *
 * <pre>{@code
 * try (Nodepools<ClusterApiSpec> pools =
 *     ClusterApiNodepools.builder(management, "shop", "prod").build()) {
 *   pools.scale("web", 5);
 * }
 * }</pre>
 *
 * <p>Their calls fail with {@code CONFIGURATION} if Cluster API or the kubeconfig Secret is
 * missing, {@code UNSUPPORTED} if no known API version is served or a pool cannot take the change,
 * {@code NOT_FOUND} for a missing Cluster or template, {@code BLOCKED} if the Cluster or the pool
 * is paused or being deleted, {@code CONFLICT} if a name is somebody else's, and {@code FORBIDDEN}
 * for a missing permission.
 */
public final class ClusterApiNodepools {
  private ClusterApiNodepools() {}

  /**
   * Starts the settings for a Cluster in a namespace of the management cluster, whose connection
   * stays the caller's to close.
   *
   * @throws IllegalArgumentException if no namespace or Cluster can have such a name
   */
  public static Builder builder(KubeCluster management, String namespace, String cluster) {
    return new Builder(
        requireNonNull(management, "management"),
        ClusterApiBackend.objectName("namespace", namespace),
        ClusterApiBackend.objectName("cluster", cluster));
  }

  /** This backend's spec type, rules and capabilities, for the testkit's fake to take on. */
  public static Backend<ClusterApiSpec> backend() {
    return new ClusterApiBackend();
  }

  /** The settings of Cluster API pools. */
  public static final class Builder {
    private final KubeCluster management;
    private final String namespace;
    private final String cluster;
    private @Nullable KubeCluster workload;
    private List<String> versions = ManagementApi.VERSIONS;
    private LockOptions lock = LockOptions.defaults();

    private Builder(KubeCluster management, String namespace, String cluster) {
      this.management = management;
      this.namespace = namespace;
      this.cluster = cluster;
    }

    /**
     * Sets the workload cluster, which is not closed. By default it is reached with the Secret
     * {@code <cluster>-kubeconfig}, which is read again when its credentials are refused, and may
     * neither run a command nor read a file.
     */
    public Builder kubernetes(KubeCluster workloadCluster) {
      workload = requireNonNull(workloadCluster, "kubernetes");
      return this;
    }

    /** Uses only {@code v1beta2} or only {@code v1beta1}; by default the newer that is served. */
    public Builder apiVersion(String version) {
      if (!ManagementApi.VERSIONS.contains(version)) {
        throw new IllegalArgumentException(
            "apiVersion \"" + version + "\" must be one of " + ManagementApi.VERSIONS);
      }
      versions = List.of(version);
      return this;
    }

    /** Sets how pools are locked in the workload cluster; {@link LockOptions#defaults} if unset. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Returns the pools, without contacting either cluster. */
    public Nodepools<ClusterApiSpec> build() {
      ManagementApi api = new ManagementApi(management.api(), namespace, cluster, versions);
      KubeCluster nodes =
          workload != null
              ? workload
              : KubeCluster.fromRenewedKubeconfig(() -> Calls.inRealTime().read(api::kubeconfig));
      return Nodepools.of(new ClusterApiDriver(api, nodes, workload == null), nodes, lock);
    }
  }
}
