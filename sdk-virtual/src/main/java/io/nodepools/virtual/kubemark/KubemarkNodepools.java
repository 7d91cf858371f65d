package io.nodepools.virtual.kubemark;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Backend;
import io.nodepools.virtual.kubemark.internal.KubemarkBackend;
import io.nodepools.virtual.kubemark.internal.KubemarkDriver;

/**
 * Makes {@link Nodepools} of hollow nodes, each under a ReplicationController of its own.
 *
 * <pre>{@code
 * try (Nodepools<KubemarkSpec> pools = KubemarkNodepools.builder(cluster).build()) {
 *   KubemarkSpec spec = KubemarkSpec.read(Path.of("hollow-node.yaml"));
 *   pools.create(NodepoolOptions.builder("web", spec).size(Size.of(50)).build());
 * }
 * }</pre>
 */
public final class KubemarkNodepools {
  private KubemarkNodepools() {}

  /**
   * Starts the settings for the inner cluster, which the Nodes register with and which holds the
   * locks. It stays the caller's to close.
   */
  public static Builder builder(KubeCluster inner) {
    return new Builder(requireNonNull(inner, "inner"));
  }

  /** This backend's spec type, rules and capabilities, for the testkit's fake to take on. */
  public static Backend<KubemarkSpec> backend() {
    return new KubemarkBackend();
  }

  /** The settings of kubemark pools. */
  public static final class Builder {
    private final KubeCluster inner;
    private KubeCluster outer;
    private String namespace = "kubemark";
    private LockOptions lock = LockOptions.defaults();

    private Builder(KubeCluster inner) {
      this.inner = inner;
      this.outer = inner;
    }

    /** Sets the cluster that runs the hollow pods; by default the inner one. It is not closed. */
    public Builder outerCluster(KubeCluster cluster) {
      outer = requireNonNull(cluster, "outerCluster");
      return this;
    }

    /** Sets the outer cluster's namespace, which must exist; {@code kubemark} by default. */
    public Builder namespace(String name) {
      Checks.dnsLabel("namespace", name, 63);
      namespace = name;
      return this;
    }

    /** Sets how pools are locked. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Returns the pools, without contacting either cluster. */
    public Nodepools<KubemarkSpec> build() {
      ModuleVersions.check("sdk-virtual", KubemarkNodepools.class);
      return Nodepools.of(new KubemarkDriver(inner, outer, namespace), inner, lock);
    }
  }
}
