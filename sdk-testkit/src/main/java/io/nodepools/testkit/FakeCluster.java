package io.nodepools.testkit;

import io.nodepools.Capability;
import io.nodepools.Cluster;
import io.nodepools.ClusterNode;
import io.nodepools.LockOptions;
import io.nodepools.Nodepools;
import io.nodepools.internal.Checks;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.spi.Backend;
import io.nodepools.spi.NodeEdit;
import io.nodepools.testkit.internal.FakeDriver;
import io.nodepools.testkit.internal.FakePort;
import io.nodepools.testkit.internal.FakeWorkloads;
import io.nodepools.testkit.internal.World;
import java.time.Duration;
import java.time.Instant;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A cluster and its node pools in memory, under the production engine, in virtual time. Time moves
 * only while a call waits or in {@link #advance}, so an hour's upgrade takes milliseconds and the
 * same test always runs the same way.
 *
 * <pre>{@code
 * FakeCluster cluster = FakeCluster.create();
 * Nodepools<FakeSpec> pools = cluster.nodepools();
 * pools.create(NodepoolOptions.builder("web", FakeSpec.defaults()).size(Size.of(3)).build());
 * cluster.workloads().deploy(Workload.builder("shop").replicas(6).build());
 * pools.replace("web");
 * FakeClusterAssert.assertThat(cluster).hasReadyNodes("web", 3).hasNoLeftovers();
 * }</pre>
 *
 * <p>It may be used from several threads. They share one clock, which moves only while all that are
 * inside a call are waiting. To interleave two callers repeatably, start the second from {@link
 * #after} or from a listener.
 */
public final class FakeCluster extends Cluster {
  private final World world;

  private FakeCluster(World world) {
    super(new FakePort(world));
    this.world = world;
  }

  /** Returns an empty cluster whose control plane is at version 1.34.3. */
  public static FakeCluster create() {
    ModuleVersions.check("sdk-testkit", FakeCluster.class);
    return new FakeCluster(new World());
  }

  /** Returns the pools of the fake's own backend, which can do everything. */
  public Nodepools<FakeSpec> nodepools() {
    return nodepools(FakeSpec.backend(EnumSet.allOf(Capability.class)));
  }

  /** Returns pools with another backend's spec type, validation and capabilities. */
  public <S> Nodepools<S> nodepools(Backend<S> backend) {
    return nodepools(backend, LockOptions.defaults());
  }

  /** Returns pools as {@link #nodepools(Backend)} does, for a caller with its own lock settings. */
  public <S> Nodepools<S> nodepools(Backend<S> backend, LockOptions lock) {
    return Nodepools.of(new FakeDriver<>(world, backend), this, lock);
  }

  /** The cluster's workloads and disruption budgets. */
  public Workloads workloads() {
    return new FakeWorkloads(world);
  }

  /** Sets the version that the control plane reports. */
  public void setControlPlaneVersion(String version) {
    KubernetesVersion parsed = KubernetesVersion.parse(version);
    world.change(() -> world.setVersion(parsed.kubeletVersion()));
  }

  /** Sets how long new machines take to join; 30 seconds at first. They start after 5 at most. */
  public void setJoinDelay(Duration delay) {
    Checks.notNegative("delay", delay);
    world.change(() -> world.setJoinDelay(delay));
  }

  /** Sets how long a volume stays attached once its pod has gone; no time at first. */
  public void setDetachDelay(Duration delay) {
    Checks.notNegative("delay", delay);
    world.change(() -> world.setDetachDelay(delay));
  }

  /**
   * Plays the agent that lifts a start-up taint from each node, this long after it has joined. It
   * acts on the nodes that join from now on, in place of any earlier agent for the same key.
   */
  public void liftTaintAfterJoin(String key, Duration delay) {
    Checks.labelKey("key", key);
    Checks.notNegative("delay", delay);
    world.change(() -> world.startupTaints().put(key, delay));
  }

  /** Has the library take this pod for the one that it runs in. Evicting it stops no call. */
  public void runCallerIn(WorkloadPod pod) {
    world.change(() -> world.setCallerUid(pod.uid()));
  }

  /**
   * Adds a ready node of the default {@link FakeSpec} that belongs to no pool. As a kubelet would,
   * it labels the node with its name, in {@code kubernetes.io/hostname}.
   */
  public void addNode(String name, Map<String, String> labels) {
    Checks.nodeNames(List.of(name));
    Checks.labels("labels", labels);
    Map<String, String> all = new LinkedHashMap<>(labels);
    all.putIfAbsent("kubernetes.io/hostname", name);
    ClusterNode.Builder node =
        ClusterNode.builder()
            .name(name)
            .labels(all)
            .allocatable(FakeSpec.defaults().shape().allocatable());
    world.change(() -> world.addNode(node, null));
  }

  /** Sets the version that a node's kubelet reports, as an upgrade in place does. */
  public void setKubeletVersion(String node, String version) {
    String reported = KubernetesVersion.parse(version).kubeletVersion();
    world.change(
        () -> world.rewrite(node, current -> current.toBuilder().kubeletVersion(reported).build()));
  }

  /** Cordons a node as somebody else would, with no mark of this library's. */
  public void cordonByHand(String node) {
    world.change(() -> world.rewrite(node, current -> current.toBuilder().cordoned(true).build()));
  }

  /** Annotates a node as somebody else would. */
  public void annotateByHand(String node, String key, String value) {
    Checks.labelKey("key", key);
    NodeEdit edit = NodeEdit.builder().putAnnotation(key, value).build();
    world.change(() -> world.rewrite(node, edit::applyTo));
  }

  /**
   * Stops a node's kubelet: it and its pods turn unready, and no pod on it finishes terminating.
   */
  public void breakNode(String node) {
    world.change(() -> world.setReachable(node, false));
  }

  /** Brings a broken node back. */
  public void repairNode(String node) {
    world.change(() -> world.setReachable(node, true));
  }

  /**
   * Restarts a node, which is back with a new boot id after this time. As in Kubernetes, it is
   * still Ready for the first 50 seconds.
   */
  public void rebootNode(String node, Duration downtime) {
    Checks.positive("downtime", downtime);
    world.change(() -> world.reboot(node, downtime));
  }

  /** Makes a node vanish with its pods, as a spot interruption does. Its pool replaces it. */
  public void loseNode(String node) {
    world.change(() -> world.lose(node));
  }

  /** Sets a pool's desired count as an autoscaler would: with no lock and no drain. */
  public void resizeByHand(String pool, int desired) {
    world.change(() -> world.pool(pool).resizeFromOutside(desired));
  }

  /** The virtual time. */
  public Instant now() {
    return world.time().now();
  }

  /** Lets this much virtual time pass. */
  public void advance(Duration duration) {
    Checks.notNegative("duration", duration);
    world.time().advance(duration);
  }

  /** Runs an action once this much virtual time has passed, even in the middle of a call. */
  public void after(Duration delay, Runnable action) {
    Checks.notNegative("delay", delay);
    world.time().schedule(delay, action);
  }

  /** Adds a fault, which acts from now on. */
  public void inject(Fault fault) {
    world.change(() -> fault.installIn(world.faults()));
  }

  /** Removes every fault. Machines that were kept from joining stay away. */
  public void clearFaults() {
    world.change(world.faults()::clear);
  }

  /** The writes that the library has made, oldest first. What the test does itself is left out. */
  public List<Write> history() {
    return world.read(() -> List.copyOf(world.history()));
  }

  /**
   * The messages of the Events that the library has written on a node, for {@code
   * RunOptions.nodeEvents}.
   */
  public List<String> nodeEvents(String node) {
    return world.read(() -> List.copyOf(world.events(node)));
  }

  /** Forgets the history, and all else that the assertions know of the past. */
  public void clearHistory() {
    world.change(world::clearHistory);
  }

  /** Does nothing: the fake holds no resources. */
  @Override
  public void close() {}

  World world() {
    return world;
  }
}
