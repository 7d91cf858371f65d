package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.Summary;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.spi.NodepoolDriver;
import io.nodepools.spi.Pool;
import io.nodepools.spi.Step;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One call's change to one pool, with all that it works through. */
record PoolContext<S>(NodepoolDriver<S> driver, ClusterPort port, Run run, Request<S> request) {

  String name() {
    return request.pool();
  }

  Pool<S> read() {
    return driver.read(run, name()).orElseThrow(() -> PoolEngine.notFound(name()));
  }

  Marks marks() {
    return new Marks(port, run);
  }

  /** The rules for this change's drains; nothing if the caller opted out of them. */
  Optional<PodRules> drainRules(PodRules.Aim aim) {
    return request.drain().map(options -> new PodRules(options, aim));
  }

  Forecast forecast(PodRules rules, List<ClusterNode> nodes) {
    return new Forecast(port, run, rules, nodes);
  }

  /** Drains one batch as a step of its own, unless the caller opted out. */
  void drain(PodRules.Aim aim, List<ClusterNode> nodes) {
    Optional<PodRules> rules = drainRules(aim);
    if (rules.isPresent() && !nodes.isEmpty()) {
      run.perform(
          List.of(
              Step.of(
                  "Cordon and drain " + Draft.describeNodes(nodes),
                  call -> Drain.exactly(port, run, rules.get(), nodes))));
    }
  }

  /** Drains every node of the pool, also those that join meanwhile. */
  void drainAll(PodRules rules) {
    Drain.nodes(port, run, rules, () -> Draft.registered(read().nodes()));
  }

  /** Says what keeps the pool from having its desired count of ready nodes. */
  Optional<String> unreadiness() {
    Pool<S> pool = read();
    // A node that was deleted from under us would otherwise be awaited in vain.
    List<Step> repair = pool.repair();
    run.perform(repair);
    Optional<String> unreadiness = unreadiness(pool);
    if (unreadiness.isPresent() && repair.isEmpty()) {
      requireNotFailed(pool);
    }
    return unreadiness;
  }

  Optional<String> unreadiness(Pool<S> pool) {
    if (pool.pending().isPresent()) {
      return pool.pending();
    }
    boolean joins = port.hasAccess() && pool.nodesCanJoin();
    List<PoolNode> counted = counted(pool);
    List<String> unready =
        counted.stream()
            .filter(node -> joins ? !node.ready() : node.failure().isPresent())
            .map(node -> node.name() + node.failure().map(why -> " (" + why + ")").orElse(""))
            .toList();
    int ready = counted.size() - unready.size();
    int desired = pool.summary().size().desired();
    if (ready >= desired) {
      return Optional.empty();
    }
    return Optional.of(
        ready
            + " of "
            + Text.count(desired, "node")
            + (joins ? " ready" : " started")
            + (unready.isEmpty() ? "" : "; waiting for " + Text.some(unready)));
  }

  /** Ends a wait with the backend's own cause, rather than sitting out the timeout. */
  void requireNotFailed(Pool<S> pool) {
    Summary summary = pool.summary();
    if (summary.status() == Summary.Status.FAILED) {
      throw new NodepoolException(
          NodepoolException.Code.BACKEND_FAILURE,
          "Pool "
              + name()
              + " has failed"
              + summary.statusReason().map(why -> ": " + why).orElse(""));
    }
  }

  /** Without access no machine has a Node, and skipping its drain would look like success. */
  void requireAccess(String to) {
    if (!port.hasAccess()) {
      throw new NodepoolException(
          NodepoolException.Code.UNSUPPORTED,
          "Cannot " + request.title() + " without cluster access, which it needs to " + to);
    }
  }

  /** The machines that count towards the pool's size. */
  static List<PoolNode> counted(Pool<?> pool) {
    return pool.nodes().stream().filter(node -> !node.surplus()).toList();
  }

  /**
   * Returns the pool's machines of these names or ids. A name that exists nowhere is taken to have
   * gone already, since that is how it looks when a call is repeated.
   */
  List<PoolNode> named(Pool<S> pool, List<String> names, Draft draft) {
    Set<String> wanted = Set.copyOf(names);
    List<PoolNode> found =
        pool.nodes().stream()
            .filter(node -> wanted.contains(node.name()) || wanted.contains(node.id()))
            .toList();
    Set<String> absent = new LinkedHashSet<>(names);
    found.forEach(
        node -> {
          absent.remove(node.name());
          absent.remove(node.id());
        });
    if (!absent.isEmpty()) {
      List<ClusterNode> strangers = port.nodesNamed(run, absent);
      if (!strangers.isEmpty()) {
        throw new NodepoolException(
            NodepoolException.Code.INVALID_ARGUMENT,
            "Pool " + name() + " does not own " + Draft.describeNodes(strangers));
      }
      pool.checkAbsent(absent);
      draft.warn(
          "the cluster has no " + Text.nodes(List.copyOf(absent)) + "; taken as already gone");
    }
    return found;
  }
}
