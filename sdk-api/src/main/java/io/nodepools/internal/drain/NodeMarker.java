package io.nodepools.internal.drain;

import io.nodepools.ClusterNode;
import io.nodepools.ProgressEvent;
import io.nodepools.UncordonScope;
import io.nodepools.internal.CampaignMarks;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.port.ClusterPod;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.run.NodeEvents;
import io.nodepools.internal.run.RunningCall;
import io.nodepools.spi.NodeEdit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** Writes {@link NodeMarks} on nodes, and keeps the call's account of what it has left on them. */
public final class NodeMarker {
  private static final NodeEdit NO_EDIT = NodeEdit.builder().build();

  private final ClusterPort port;
  private final RunningCall call;
  private final Orphans orphans;

  public NodeMarker(ClusterPort port, RunningCall call) {
    this.port = port;
    this.call = call;
    this.orphans = new Orphans(port, call);
  }

  /** Marks those of the nodes as chosen that are not yet. */
  public void choose(List<ClusterNode> nodes, Purpose purpose) {
    call.forEach(
        nodes,
        node -> {
          edit(
              node,
              now ->
                  NodeMarks.isChosen(now, purpose)
                      ? Optional.empty()
                      : Optional.of(NodeMarks.choosing(now, purpose)),
              "chose");
          if (purpose == Purpose.REPLACEMENT) {
            call.progress().tainted(node.name());
          }
        });
  }

  void cordon(List<ClusterNode> nodes, Purpose purpose) {
    nodes.stream()
        .filter(NodeMarks::isCordonedByUs)
        .forEach(node -> call.progress().cordoned(node.name()));
    call.forEach(
        nodes.stream().filter(node -> NodeMarks.cordoning(node, purpose).isPresent()).toList(),
        node -> {
          if (edit(node, now -> NodeMarks.cordoning(now, purpose), "cordoned")) {
            call.progress().cordoned(node.name());
          }
        });
    call.nodeEvents()
        .write(
            port,
            NodeEvents.Reason.CORDONED,
            nodes.stream().filter(node -> !node.cordoned()).map(ClusterNode::name).toList());
    for (ClusterNode node : nodes) {
      if (!node.cordoned()) {
        call.progress()
            .tell(
                ProgressEvent.builder(ProgressEvent.Kind.NODE_CORDONED, "Cordoned " + node.name())
                    .node(node.name()));
      }
    }
  }

  /** Takes drained nodes, whose machines are about to end, out of Kubernetes' load balancers. */
  void leaveBalancers(List<ClusterNode> nodes) {
    Function<ClusterNode, Optional<NodeEdit>> leaving =
        node -> NodeMarks.leavingBalancers(node).filter(unused -> node.cordoned());
    call.ifPermitted(
        // The reading may be from before the cordon; the write then finds the node as it is.
        () ->
            call.forEach(
                nodes, node -> edit(node.toBuilder().cordoned(true).build(), leaving, "excluded")),
        "machines end without leaving Kubernetes' load balancers first");
  }

  /** Keeps the cluster autoscaler off these new nodes until their rollout ends. */
  public void keepForRollout(List<ClusterNode> nodes) {
    // No milestone, since an autoscaler could supply new nodes for ever.
    call.ifPermitted(
        () ->
            call.forEach(nodes, node -> port.editAsItIs(call, node, NodeMarks::keepingForRollout)),
        "surge nodes are not kept from the cluster autoscaler");
  }

  /** Lets the cluster autoscaler have these nodes again. */
  public void stopKeeping(List<ClusterNode> nodes) {
    call.forEach(
        nodes.stream().filter(NodeMarks::isKeptForRollout).toList(),
        node -> port.edit(call, node, NodeMarks.endingRollout(node, false)));
  }

  /** Gives back those of the nodes that a change of this kind has chosen. */
  public void release(List<ClusterNode> nodes, Purpose purpose) {
    lift(nodes, releasing(purpose));
  }

  /** Adds the steps that lift cordons and marks from those of the nodes that have any. */
  public void addUncordon(PlanDraft draft, List<ClusterNode> nodes, UncordonScope scope) {
    if (scope == UncordonScope.OURS) {
      nodes.forEach(node -> CampaignMarks.leftToCampaign(node).ifPresent(draft::warn));
    }
    // A node that somebody else had cordoned bears no mark of the drain that orphaned its pods.
    addLifting(draft, nodes, node -> NodeMarks.uncordoning(node, scope), nodes);
  }

  /** Adds the steps that give back those of the nodes that a change of this kind has chosen. */
  public void addRelease(PlanDraft draft, List<ClusterNode> nodes, Purpose purpose) {
    addLifting(draft, nodes, releasing(purpose), held(nodes, releasing(purpose)));
  }

  /** Orphans go back first, since a repeat finds their nodes by the marks. */
  void lift(List<ClusterNode> nodes, Function<ClusterNode, NodeEdit> lifting) {
    List<ClusterNode> held = held(nodes, lifting);
    orphans.giveBack(
        orphans.on(PoolNodes.nameSet(held.stream().filter(ClusterNode::cordoned).toList())));
    unmark(held, lifting);
  }

  private void addLifting(
      PlanDraft draft,
      List<ClusterNode> nodes,
      Function<ClusterNode, NodeEdit> lifting,
      List<ClusterNode> maybeDrained) {
    List<ClusterPod> left = orphans.on(PoolNodes.nameSet(maybeDrained));
    if (!left.isEmpty()) {
      draft.add(
          "Give back " + Text.count(left.size(), "pod") + " that an unfinished drain has orphaned",
          () -> orphans.giveBack(left));
    }
    List<ClusterNode> held = held(nodes, lifting);
    if (!held.isEmpty()) {
      draft.affects(PoolNodes.of(held));
      draft.add("Uncordon and unmark " + PoolNodes.describe(held), () -> unmark(held, lifting));
    }
  }

  private void unmark(List<ClusterNode> held, Function<ClusterNode, NodeEdit> lifting) {
    call.forEach(
        held,
        node -> {
          edit(node, now -> ifItChanges(now, lifting), "released");
          call.progress().released(node.name());
        });
    List<String> uncordoned = new ArrayList<>();
    for (ClusterNode node : held) {
      ClusterNode lifted = lifting.apply(node).applyTo(node);
      if (CampaignMarks.holdsCordon(lifted)) {
        CampaignMarks.leftToCampaign(lifted).ifPresent(call::warn);
      } else if (node.cordoned() && !lifted.cordoned()) {
        uncordoned.add(node.name());
      }
    }
    call.nodeEvents().write(port, NodeEvents.Reason.UNCORDONED, uncordoned);
  }

  private static Function<ClusterNode, NodeEdit> releasing(Purpose purpose) {
    return node -> NodeMarks.isChosen(node, purpose) ? NodeMarks.releasing(node, purpose) : NO_EDIT;
  }

  private static List<ClusterNode> held(
      List<ClusterNode> nodes, Function<ClusterNode, NodeEdit> lifting) {
    return nodes.stream().filter(node -> ifItChanges(node, lifting).isPresent()).toList();
  }

  private static Optional<NodeEdit> ifItChanges(
      ClusterNode node, Function<ClusterNode, NodeEdit> editFor) {
    return Optional.of(editFor.apply(node)).filter(edit -> !edit.applyTo(node).equals(node));
  }

  /** Whose cordon it is depends on the node at the moment of the write, not of the reading. */
  private boolean edit(
      ClusterNode node, Function<ClusterNode, Optional<NodeEdit>> edit, String milestone) {
    boolean written = port.editAsItIs(call, node, edit);
    if (written) {
      call.progress().reached(milestone + " " + node.uid());
    }
    return written;
  }
}
