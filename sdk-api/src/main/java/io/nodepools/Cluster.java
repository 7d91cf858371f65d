package io.nodepools;

import io.nodepools.internal.Checks;
import io.nodepools.internal.engine.NodeEngine;
import io.nodepools.spi.ClusterPort;
import java.util.Collection;
import java.util.List;

/**
 * A Kubernetes cluster, real or in memory, whose nodes can be drained with no backend at all. Code
 * that takes this type can be tested on the testkit's fake.
 *
 * <p>These calls take no lock, and fail with a {@link NodepoolException}.
 */
public abstract class Cluster implements AutoCloseable {
  private final ClusterPort port;
  private final NodeEngine engine;

  /** Puts the engine over a port. */
  protected Cluster(ClusterPort port) {
    this.port = port;
    this.engine = new NodeEngine(port);
  }

  /** Returns the control plane's version, such as {@code v1.34.3}. */
  public final String version() {
    return engine.version();
  }

  /** Returns the selected nodes that exist. */
  public final List<ClusterNode> nodes(NodeSelection nodes) {
    return engine.nodes(nodes);
  }

  /** Cordons and empties the nodes that match a label selector, also those that join meanwhile. */
  public final Result drain(String selector, DrainOptions options) {
    return drain(
        Checks.argument(() -> NodeSelection.matching(selector)), options, RunOptions.defaults());
  }

  /** Cordons and empties the named nodes, all of which must exist. */
  public final Result drain(Collection<String> nodes, DrainOptions options) {
    return drain(Checks.argument(() -> NodeSelection.named(nodes)), options, RunOptions.defaults());
  }

  /** Cordons and empties the selected nodes, with a deadline or a listener. */
  public final Result drain(NodeSelection nodes, DrainOptions options, RunOptions run) {
    return engine.apply(new NodeEngine.DrainJob(nodes, options), run);
  }

  /** Lifts the cordons that this library set on the nodes that match a label selector. */
  public final Result uncordon(String selector) {
    return uncordon(
        Checks.argument(() -> NodeSelection.matching(selector)),
        UncordonScope.OURS,
        RunOptions.defaults());
  }

  /** Lifts the cordons that this library set on the named nodes. */
  public final Result uncordon(Collection<String> nodes) {
    return uncordon(
        Checks.argument(() -> NodeSelection.named(nodes)),
        UncordonScope.OURS,
        RunOptions.defaults());
  }

  /** Lifts cordons on the selected nodes. */
  public final Result uncordon(NodeSelection nodes, UncordonScope scope, RunOptions run) {
    return engine.apply(new NodeEngine.UncordonJob(nodes, scope), run);
  }

  /** Works out what a drain would do, without writing anything. */
  public final Plan planDrain(NodeSelection nodes, DrainOptions options) {
    return engine.plan(new NodeEngine.DrainJob(nodes, options));
  }

  /** Works out what an uncordon would do, without writing anything. */
  public final Plan planUncordon(NodeSelection nodes, UncordonScope scope) {
    return engine.plan(new NodeEngine.UncordonJob(nodes, scope));
  }

  /** Carries out a plan made by this class, unless it is stale. */
  public final Result apply(Plan plan, RunOptions run) {
    return engine.apply(plan, run);
  }

  /** The engine's view of this cluster; for authors of backends. */
  public final ClusterPort port() {
    return port;
  }

  /** Releases the connection, unless it was handed in. */
  @Override
  public abstract void close();
}
