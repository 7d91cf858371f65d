package io.nodepools.virtual;

import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.spi.Backend;
import io.nodepools.virtual.internal.VirtualBackend;
import io.nodepools.virtual.internal.VirtualDriver;
import java.util.Optional;

/**
 * Makes {@link Nodepools} of simulated nodes, stored as Helm releases in kperf's layout.
 *
 * <pre>{@code
 * try (Nodepools<VirtualSpec> pools = VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
 *   pools.create(NodepoolOptions.builder("web", VirtualSpec.defaults()).size(Size.of(20)).build());
 * }
 * }</pre>
 */
public final class VirtualNodepools {
  private VirtualNodepools() {}

  /** Starts the settings for a cluster, which stays the caller's to close. */
  public static Builder builder(KubeCluster cluster) {
    return new Builder(requireNonNull(cluster, "cluster"));
  }

  /** This backend's spec type, rules and capabilities, for the testkit's fake to take on. */
  public static Backend<VirtualSpec> backend() {
    return new VirtualBackend();
  }

  /** The settings of virtual pools. */
  public static final class Builder {
    private final KubeCluster cluster;
    private Optional<KubeletOptions> kubelet = Optional.empty();
    private Optional<String> kwokImage = Optional.empty();
    private LockOptions lock = LockOptions.defaults();

    private Builder(KubeCluster cluster) {
      this.cluster = cluster;
    }

    /**
     * Keeps new pools alive from this JVM, rather than by a kwok controller in the cluster, until
     * the result is closed. It also takes over the pools that other processes made this way.
     */
    public Builder embeddedKubelet() {
      return embeddedKubelet(KubeletOptions.defaults());
    }

    /** Does as {@link #embeddedKubelet()}, with other timing. */
    public Builder embeddedKubelet(KubeletOptions options) {
      kubelet = Optional.of(options);
      return this;
    }

    /** Sets the image of the kwok controllers of new pools; by default kwok's own v0.7.0. */
    public Builder kwokImage(String image) {
      Checks.that(image.matches("\\S+"), "kwokImage", image, "must be an image reference");
      kwokImage = Optional.of(image);
      return this;
    }

    /** Sets how pools are locked. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Returns the pools. With the embedded kubelet this contacts the cluster and starts it. */
    public Nodepools<VirtualSpec> build() {
      ModuleVersions.check("sdk-virtual", VirtualNodepools.class);
      Checks.that(
          kubelet.isEmpty() || kwokImage.isEmpty(),
          "kwokImage",
          kwokImage.orElse(""),
          "has no use with the embedded kubelet");
      return Nodepools.of(new VirtualDriver(cluster, kubelet, kwokImage), cluster, lock);
    }
  }
}
