package io.nodepools.aws.kops;

import static java.util.Objects.requireNonNull;

import io.nodepools.Cluster;
import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.kops.internal.cloud.KopsBackend;
import io.nodepools.aws.kops.internal.cloud.KopsContext;
import io.nodepools.aws.kops.internal.cloud.KopsDriver;
import io.nodepools.aws.kops.internal.store.StoredCluster;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Backend;
import java.util.Optional;

/**
 * Makes {@link Nodepools} of the instance groups of a kops cluster on AWS.
 *
 * <pre>{@code
 * try (Nodepools<KopsSpec> pools =
 *     KopsNodepools.builder(store, "prod.example.com", aws).kubernetes(cluster).build()) {
 *   pools.scale("web", 2);
 * }
 * }</pre>
 *
 * <p>Scaling, replacing and deleting go straight to Auto Scaling, and drain first. Creating a pool
 * and changing its template run the kops program. Control-plane groups are listed, but only {@link
 * ClusterUpdater} changes them, since it checks the whole cluster first.
 */
public final class KopsNodepools {
  private KopsNodepools() {}

  /**
   * Starts the settings for one of a store's clusters. What is handed in stays the caller's to
   * close.
   */
  public static Builder builder(KopsStore store, String clusterName, AwsConnection aws) {
    return new Builder(store.cluster(clusterName), requireNonNull(aws, "aws"));
  }

  /** This backend's spec type, rules and capabilities, for the testkit's fake to take on. */
  public static Backend<KopsSpec> backend() {
    return new KopsBackend(KopsSpec.FORMAT);
  }

  /** The settings of kops pools. */
  public static final class Builder {
    private final StoredCluster stored;
    private final AwsConnection aws;
    private KopsBinary binary = KopsBinary.onPath();
    private Optional<KubeCluster> cluster = Optional.empty();
    private LockOptions lock = LockOptions.defaults();

    private Builder(StoredCluster stored, AwsConnection aws) {
      this.stored = stored;
      this.aws = aws;
    }

    /**
     * Sets the connection to Kubernetes, such as that of {@link ClusterUpdater#connect}. Without
     * one the lock must be turned off, and only what needs no drain can be done.
     */
    public Builder kubernetes(KubeCluster connection) {
      cluster = Optional.of(connection);
      return this;
    }

    /** Sets the kops program; by default the one on the {@code PATH}. */
    public Builder binary(KopsBinary program) {
      binary = requireNonNull(program, "binary");
      return this;
    }

    /** Sets how pools are locked. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Returns the pools, without a request. */
    public Nodepools<KopsSpec> build() {
      ModuleVersions.check("sdk-aws", KopsNodepools.class);
      Checks.that(
          cluster.isPresent() || !lock.enabled(),
          "cluster",
          stored.name(),
          "needs a connection from kubernetes(...), or else LockOptions.withoutLock()");
      KopsContext context = new KopsContext(stored, binary.program(), Optional.of(aws));
      Cluster nodes = cluster.isPresent() ? cluster.get() : context.withoutAccess();
      return Nodepools.of(new KopsDriver(context, nodes.access()), nodes, lock);
    }
  }
}
