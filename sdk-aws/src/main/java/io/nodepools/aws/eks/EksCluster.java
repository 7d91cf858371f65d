package io.nodepools.aws.eks;

import static java.util.Objects.requireNonNull;

import io.nodepools.Cluster;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.eks.internal.ApiServerLookup;
import io.nodepools.aws.eks.internal.EksControlPlane;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import io.nodepools.spi.ClusterAccess;
import org.jspecify.annotations.Nullable;

/**
 * A connection to one EKS cluster, through AWS and through its API server; safe for use by several
 * threads.
 *
 * <pre>{@code
 * try (EksCluster cluster = EksCluster.fromEnvironment("prod")) {
 *   System.out.println(cluster.kubernetes().kubernetesVersion());
 * }
 * }</pre>
 *
 * <p>Calls fail with {@code CONFIGURATION} if no region or credentials are found, and NOT_FOUND if
 * the region has no such cluster.
 */
public final class EksCluster implements AutoCloseable {
  private final String name;
  private final AwsConnection aws;
  private final Cluster kubernetes;
  private final boolean ownsAws;
  private final boolean ownsKubernetes;

  private EksCluster(Builder settings, AwsConnection aws, Cluster kubernetes) {
    this.name = settings.name;
    this.aws = aws;
    this.kubernetes = kubernetes;
    this.ownsAws = settings.aws == null;
    this.ownsKubernetes = settings.kubernetes == null;
  }

  /**
   * Connects with the standard AWS configuration, and to the API server with a token that renews
   * itself.
   */
  public static EksCluster fromEnvironment(String name) {
    return builder(name).build();
  }

  /** Starts a connection with further settings. */
  public static Builder builder(String name) {
    return new Builder(name);
  }

  /** The cluster's name. */
  public String name() {
    return name;
  }

  /** The connection to AWS. */
  public AwsConnection aws() {
    return aws;
  }

  /** The cluster's nodes, for draining any of them. */
  public Cluster kubernetes() {
    return kubernetes;
  }

  /** Closes the connections that it made. Those that were handed in stay open. */
  @Override
  public void close() {
    if (ownsKubernetes) {
      kubernetes.close();
    }
    if (ownsAws) {
      aws.close();
    }
  }

  @Override
  public String toString() {
    return "EksCluster " + name + " in " + aws.region();
  }

  /** Builds an {@link EksCluster}. */
  public static final class Builder {
    private final String name;
    private @Nullable AwsConnection aws;
    private @Nullable KubeCluster kubernetes;
    private boolean hasAccess = true;
    private boolean proxyFromEnvironment;

    private Builder(String name) {
      Checks.that(
          name.matches("[0-9A-Za-z][\\w-]{0,99}"),
          "cluster",
          name,
          "must be 1 to 100 letters, digits, '-' or '_', starting with a letter or digit");
      this.name = name;
    }

    /** Uses this connection, which may hold the caller's own clients. */
    public Builder aws(AwsConnection connection) {
      aws = requireNonNull(connection, "aws");
      return this;
    }

    /** Uses this connection to the API server, having checked that it leads to the same cluster. */
    public Builder kubernetes(KubeCluster connection) {
      kubernetes = requireNonNull(connection, "kubernetes");
      return this;
    }

    /**
     * Never contacts the API server. The lock must then be turned off, and whatever needs a drain
     * is refused.
     */
    public Builder withoutClusterAccess() {
      hasAccess = false;
      return this;
    }

    /**
     * Reaches the API server as {@link KubeCluster.Builder#proxyFromEnvironment} does. By default
     * only the JVM's proxy settings apply. It is refused with {@link #kubernetes}.
     */
    public Builder proxyFromEnvironment() {
      proxyFromEnvironment = true;
      return this;
    }

    /** Asks EKS for the cluster, and returns the connection. */
    public EksCluster build() {
      ModuleVersions.check("sdk-aws", EksCluster.class);
      Checks.that(
          hasAccess || kubernetes == null,
          "kubernetes",
          String.valueOf(kubernetes),
          "has no use without cluster access");
      Checks.that(
          !proxyFromEnvironment || kubernetes == null,
          "kubernetes",
          String.valueOf(kubernetes),
          "has its own proxy, so proxyFromEnvironment cannot apply");
      AwsConnection connection = aws == null ? AwsConnection.fromEnvironment() : aws;
      try {
        return new EksCluster(
            this, connection, Calls.inRealTime().read(call -> reach(call, connection)));
      } catch (RuntimeException e) {
        if (aws == null) {
          connection.close();
        }
        throw e;
      }
    }

    private Cluster reach(Call call, AwsConnection connection) {
      EksControlPlane plane = EksControlPlane.read(call, connection, name);
      if (!hasAccess) {
        return ClusterAccess.none(
            plane.cluster().arn(),
            later -> EksControlPlane.read(later, connection, name).cluster().version());
      }
      if (kubernetes == null) {
        KubeCluster.Builder server = ApiServerLookup.byToken(connection, plane);
        return (proxyFromEnvironment ? server.proxyFromEnvironment() : server).build();
      }
      ApiServerLookup.requireSame(call, kubernetes, plane);
      return kubernetes;
    }
  }
}
