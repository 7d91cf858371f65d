package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.Taint;
import io.nodepools.UncordonScope;
import io.nodepools.UpdateOptions;
import io.nodepools.internal.StoredFormat;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.spi.NodeEdit;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * What the engine writes on nodes. These marks are its only memory: a repeated call reads them to
 * carry on with the same nodes. They are a stored format, so names and values never change meaning.
 */
public final class Marks {
  /** Every key under this prefix is the library's. */
  public static final String PREFIX = "nodepools.io/";

  /** Set with the cordon, in the same write, so that only our cordons are lifted. */
  public static final String CORDONED = PREFIX + "cordoned";

  /** Set on each chosen node before any is disturbed. The value is a {@link Purpose}. */
  public static final String CHOSEN = PREFIX + "chosen-for";

  /**
   * On at least one node from when a replace-all has marked all its nodes until it is finished.
   * Without it, unmarked nodes could be either not yet marked or already new.
   */
  public static final String REPLACING_ALL = PREFIX + "replacing-all";

  /**
   * Set by a backend that takes a node out of its load balancers for a drain, and removed by that
   * backend when it puts the node back. The value is the backend's.
   */
  public static final String OUT_OF_BALANCERS = PREFIX + "out-of-balancers";

  /** Steers evicted pods away from nodes whose own turn is still to come. */
  static final Taint LEAVING = Taint.of(PREFIX + "leaving", "", Taint.Effect.PREFER_NO_SCHEDULE);

  /** Cordons a node as this library does. */
  public static final NodeEdit CORDON = marking(CORDONED, "true").cordoned(true).build();

  enum Purpose {
    REMOVAL,
    REPLACEMENT,
    UPDATE,
    UPGRADE;

    String value() {
      return switch (this) {
        case REMOVAL -> "removal";
        case REPLACEMENT -> "replacement";
        case UPDATE -> "update";
        case UPGRADE -> "upgrade";
      };
    }
  }

  private final ClusterPort port;
  private final Run run;

  Marks(ClusterPort port, Run run) {
    this.port = port;
    this.run = run;
  }

  /** Refuses nodes that a later release has marked, whose change this one could only spoil. */
  public static void checkFormat(Collection<ClusterNode> nodes) {
    nodes.forEach(
        node ->
            StoredFormat.refuseLater("What is marked on node " + node.name(), node.annotations()));
  }

  /** Whether a replacement has marked the node and not yet cleared it. */
  public static boolean isInReplacement(ClusterNode node) {
    return isWitness(node) || isChosen(node, Purpose.REPLACEMENT);
  }

  static boolean isChosen(ClusterNode node, Purpose purpose) {
    return purpose.value().equals(node.annotations().get(CHOSEN));
  }

  static boolean isChosen(PoolNode node, Purpose purpose) {
    return node.node().filter(registered -> isChosen(registered, purpose)).isPresent();
  }

  /** Whether an upgrade in place has taken the node and not given it back. */
  public static boolean isChosenForUpgrade(ClusterNode node) {
    return isChosen(node, Purpose.UPGRADE);
  }

  static boolean isCordonedByUs(ClusterNode node) {
    return node.cordoned() && node.annotations().containsKey(CORDONED);
  }

  static boolean isOutOfBalancers(PoolNode node) {
    return node.node()
        .filter(found -> found.annotations().containsKey(OUT_OF_BALANCERS))
        .isPresent();
  }

  static boolean isWitness(ClusterNode node) {
    return node.annotations().containsKey(REPLACING_ALL);
  }

  /** Whether {@link #release} would change the node. */
  static boolean needsRelease(ClusterNode node, UncordonScope scope) {
    return !releasing(node, scope).applyTo(node).equals(node);
  }

  void choose(List<ClusterNode> nodes, Purpose purpose) {
    NodeEdit.Builder edit = marking(CHOSEN, purpose.value());
    if (purpose == Purpose.REPLACEMENT) {
      edit.update(UpdateOptions.builder().addTaint(LEAVING).build());
    }
    editAll(nodes.stream().filter(node -> !isChosen(node, purpose)).toList(), edit.build());
  }

  void cordon(List<ClusterNode> nodes) {
    nodes.stream()
        .filter(Marks::isCordonedByUs)
        .forEach(node -> run.progress().cordoned(node.name()));
    List<ClusterNode> open = nodes.stream().filter(node -> !node.cordoned()).toList();

    run.forEach(
        open,
        node -> {
          port.edit(run, node, CORDON);
          run.progress().cordoned(node.name());
        });
    for (ClusterNode node : open) {
      run.progress()
          .tell(
              ProgressEvent.builder(ProgressEvent.Kind.NODE_CORDONED, "Cordoned " + node.name())
                  .node(node.name()));
    }
  }

  /** Lifts the cordon, if it is within the scope, and removes every mark. */
  void release(List<ClusterNode> nodes, UncordonScope scope) {
    run.forEach(
        nodes,
        node -> {
          port.edit(run, node, releasing(node, scope));
          run.progress().uncordoned(node.name());
        });
  }

  void setWitness(ClusterNode node) {
    port.edit(run, node, marking(REPLACING_ALL, "true").build());
  }

  void clearWitnesses(List<ClusterNode> nodes) {
    run.forEach(
        nodes.stream().filter(Marks::isWitness).toList(),
        node -> {
          NodeEdit.Builder edit = NodeEdit.builder().addRemovedAnnotation(REPLACING_ALL);
          if (Stream.of(CORDONED, CHOSEN).noneMatch(node.annotations()::containsKey)) {
            edit.addRemovedAnnotation(StoredFormat.KEY);
          }
          port.edit(run, node, edit.build());
        });
  }

  /** Starts an edit that sets one mark, with the version of the marks. */
  public static NodeEdit.Builder marking(String key, String value) {
    return NodeEdit.builder()
        .putAnnotation(key, value)
        .putAnnotation(StoredFormat.KEY, Integer.toString(StoredFormat.VERSION));
  }

  private void editAll(List<ClusterNode> nodes, NodeEdit edit) {
    run.forEach(nodes, node -> port.edit(run, node, edit));
  }

  private static NodeEdit releasing(ClusterNode node, UncordonScope scope) {
    NodeEdit.Builder edit =
        NodeEdit.builder()
            .addRemovedAnnotation(StoredFormat.KEY)
            .addRemovedAnnotation(CORDONED)
            .addRemovedAnnotation(CHOSEN)
            .addRemovedAnnotation(REPLACING_ALL);
    if (scope == UncordonScope.ALL || isCordonedByUs(node)) {
      edit.cordoned(false);
    }
    if (node.taints().contains(LEAVING)) {
      edit.update(UpdateOptions.builder().addRemovedTaint(LEAVING.key()).build());
    }
    return edit.build();
  }
}
