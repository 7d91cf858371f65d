package io.nodepools.virtual;

import io.nodepools.internal.Checks;
import io.nodepools.internal.LabelSelector;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.virtual.internal.kubelet.Kubelet;

/**
 * A stand-in kubelet in this JVM, for Nodes that something else creates. It keeps them Ready,
 * renews their Leases, and reports their pods as running without running anything.
 *
 * <p><b>The selector must match no real node.</b> For virtual pools use {@link
 * VirtualNodepools.Builder#embeddedKubelet()}, which also checks who owns each node.
 */
public final class EmbeddedKubelet implements AutoCloseable {
  private final Kubelet kubelet;

  private EmbeddedKubelet(Kubelet kubelet) {
    this.kubelet = kubelet;
  }

  /** Starts serving the nodes that match a label selector, which must not be empty. */
  public static EmbeddedKubelet start(KubeCluster cluster, String nodeSelector) {
    return start(cluster, nodeSelector, KubeletOptions.defaults());
  }

  /** Starts serving the nodes that match a label selector, with other timing. */
  public static EmbeddedKubelet start(
      KubeCluster cluster, String nodeSelector, KubeletOptions options) {
    ModuleVersions.check("sdk-virtual", EmbeddedKubelet.class);
    Checks.argument(() -> LabelSelector.parseNonEmpty("nodeSelector", nodeSelector));
    return new EmbeddedKubelet(new Kubelet(cluster.api(), nodeSelector, node -> true, options));
  }

  /** Stops. The nodes turn unready when their Leases run out. */
  @Override
  public void close() {
    kubelet.close();
  }
}
