package io.nodepools.internal.drain;

import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.LockOptions;
import io.nodepools.MaintenanceAction;
import io.nodepools.MaintenanceOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import io.nodepools.UncordonScope;
import io.nodepools.WorkloadStatus;
import io.nodepools.internal.CampaignMarks;
import io.nodepools.internal.Checks;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.PoolNodes;
import io.nodepools.internal.Text;
import io.nodepools.internal.plan.Origin;
import io.nodepools.internal.plan.PlanDraft;
import io.nodepools.internal.plan.PlanRunner;
import io.nodepools.internal.plan.Planning;
import io.nodepools.internal.plan.ReviewedPlan;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.run.CallFrame;
import io.nodepools.internal.run.LeaseLock;
import io.nodepools.internal.run.RunningCall;
import io.nodepools.spi.JsonFormat;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Cordons, drains, maintains and uncordons any nodes, with no backend. */
public final class NodeEngine implements Planning<NodeEngine.Job, NodeSelection> {
  /** A node's name is also a selector, for a label that no node has. */
  private static final Pattern LIKE_NAMES = Pattern.compile("[-a-zA-Z0-9., ]+");

  /** Stands in the names of a campaign's Leases where a pool's have the backend. */
  static final String CAMPAIGNS = "maintenance";

  private final ClusterPort port;
  private final Optional<MaintenanceAction> action;

  // Set only in an engine that has an action, and so serves one call.
  private @Nullable Maintenance campaign;

  /**
   * What is to be planned or applied. The names of the records and their components are stored in
   * plans.
   */
  public sealed interface Job {
    NodeSelection selection();

    String title();
  }

  public record DrainJob(NodeSelection selection, DrainOptions options) implements Job {
    @Override
    public String title() {
      return "drain " + selection;
    }
  }

  public record UncordonJob(NodeSelection selection, UncordonScope scope) implements Job {
    @Override
    public String title() {
      return "uncordon " + selection;
    }
  }

  public record CordonJob(NodeSelection selection) implements Job {
    @Override
    public String title() {
      return "cordon " + selection;
    }
  }

  public record MaintainJob(NodeSelection selection, MaintenanceOptions options) implements Job {
    @Override
    public String title() {
      return "maintain " + selection + " in campaign " + options.campaign();
    }
  }

  public NodeEngine(ClusterPort port) {
    this(port, Optional.empty());
  }

  private NodeEngine(ClusterPort port, Optional<MaintenanceAction> action) {
    this.port = port;
    this.action = action;
  }

  /** Returns the runner for one call that maintains nodes. */
  public PlanRunner<Job, NodeSelection> runner(MaintenanceAction action) {
    return new NodeEngine(port, Optional.of(action)).runner();
  }

  public String version() {
    return CallFrame.read(port.time(), port::kubernetesVersion);
  }

  public String minorVersion() {
    String reported = version();
    return KubernetesVersion.tryParse(reported)
        .map(parsed -> parsed.major() + "." + parsed.minor())
        .orElseThrow(
            () ->
                new NodepoolException(
                    Code.BACKEND_FAILURE,
                    "The control plane reports "
                        + Text.quote(reported)
                        + ", which is not a version"));
  }

  public List<ClusterNode> nodes() {
    return CallFrame.read(port.time(), call -> sorted(port.nodesMatching(call, "")));
  }

  public List<ClusterNode> nodes(NodeSelection selection) {
    return CallFrame.read(port.time(), call -> select(call, selection));
  }

  public List<WorkloadStatus> workloadsIn(String namespace) {
    Checks.argument(
        () -> {
          Checks.dnsLabel("namespace", namespace, 63);
          return namespace;
        });
    return CallFrame.read(port.time(), call -> port.workloads().statuses(call, namespace));
  }

  public void awaitReady(NodeSelection selection, RunOptions options) {
    if (options.detach()) {
      throw new NodepoolException(Code.UNSUPPORTED, "Cannot detach from a wait");
    }
    CallFrame.change(
        port.time(),
        "wait for " + selection,
        options,
        call -> call.await("the nodes are ready", () -> unready(call, selection)));
  }

  public PlanRunner<Job, NodeSelection> runner() {
    return new PlanRunner<>(port.time(), this);
  }

  @Override
  public Origin origin() {
    return new Origin("nodes", port.id());
  }

  @Override
  public Optional<String> clusterUid(RunningCall call) {
    return port.uid(call);
  }

  @Override
  public Optional<JsonFormat<Job>> requestFormat() {
    return Optional.of(JsonFormat.of(Job.class));
  }

  @Override
  public Optional<JsonFormat<NodeSelection>> basisFormat() {
    return Optional.of(JsonFormat.of(NodeSelection.class));
  }

  @Override
  public String title(Job job) {
    return job.title();
  }

  @Override
  public void exclusively(RunningCall call, Job job, Runnable change) {
    if ((job instanceof MaintainJob) != action.isPresent()) {
      throw new NodepoolException(
          Code.INVALID_ARGUMENT,
          "The plan to "
              + job.title()
              + " must be given to "
              + (action.isPresent() ? "apply" : "maintain, with its action"));
    }
    if (job instanceof MaintainJob maintain) {
      LockOptions lock =
          LockOptions.builder().namespace(maintain.options().leaseNamespace()).build();
      new LeaseLock(port, lock, CAMPAIGNS, "Campaign", maintain.options().campaign(), job.title())
          .hold(call, change);
    } else {
      change.run();
    }
  }

  /** A plan for nodes rests on nothing but which nodes they are, and the runner checks that. */
  @Override
  public NodeSelection draft(
      RunningCall call,
      Job job,
      Optional<ReviewedPlan<Job, NodeSelection>> reviewed,
      PlanDraft draft) {
    NodeSelection selection = job.selection();
    List<ClusterNode> nodes =
        job instanceof MaintainJob maintain
            ? withUnfinished(call, maintain)
            : select(call, selection);
    // A node that vanishes in mid-call was no misspelling.
    if (!draft.isUnderWay()) {
      checkSelection(selection, nodes, draft);
    }
    NodeMarks.checkFormat(nodes);
    if (job instanceof DrainJob drain) {
      draft.options("drain", DrainOptions.defaults(), drain.options());
      new Drainer(port, call, drain.options(), Purpose.DRAIN)
          .addTo(draft, PoolNodes.of(nodes), () -> PoolNodes.of(select(call, selection)));
    } else if (job instanceof MaintainJob maintain) {
      Maintenance maintenance =
          campaign != null
              ? campaign
              : new Maintenance(
                  port, call, maintain.options(), () -> select(call, selection), action);
      if (action.isPresent()) {
        campaign = maintenance;
      }
      maintenance.draft(draft, nodes);
    } else if (job instanceof CordonJob) {
      draft.add(
          "Cordon " + PoolNodes.describe(nodes),
          () -> new NodeMarker(port, call).cordon(nodes, Purpose.DRAIN));
    } else if (job instanceof UncordonJob uncordon) {
      if (uncordon.scope() != UncordonScope.OURS) {
        draft.option("scope", uncordon.scope().name());
      }
      new NodeMarker(port, call).addUncordon(draft, nodes, uncordon.scope());
    }
    return selection;
  }

  private List<ClusterNode> select(RunningCall call, NodeSelection selection) {
    return sorted(
        selection
            .selector()
            .map(selector -> port.nodesMatching(call, selector))
            .orElseGet(() -> port.nodesNamed(call, selection.names())));
  }

  /** A node stays the campaign's although the action has changed the labels that selected it. */
  private List<ClusterNode> withUnfinished(RunningCall call, MaintainJob job) {
    if (job.selection().selector().isEmpty()) {
      return select(call, job.selection());
    }
    Optional<String> ours = Optional.of(job.options().campaign());
    Map<String, ClusterNode> byName = new HashMap<>();
    port.nodesMatching(call, "").stream()
        .filter(node -> CampaignMarks.current(node).equals(ours))
        .forEach(node -> byName.put(node.name(), node));
    select(call, job.selection()).forEach(node -> byName.put(node.name(), node));
    return sorted(List.copyOf(byName.values()));
  }

  private static List<ClusterNode> sorted(List<ClusterNode> nodes) {
    return nodes.stream()
        .sorted(Comparator.comparing(ClusterNode::name, Text.NATURAL_ORDER))
        .toList();
  }

  private Optional<String> unready(RunningCall call, NodeSelection selection) {
    List<ClusterNode> nodes = select(call, selection);
    Set<String> awaited = new LinkedHashSet<>(selection.names());
    nodes.forEach(node -> awaited.add(node.name()));
    if (awaited.isEmpty()) {
      return Optional.of("no node matches " + selection.selector().orElse(""));
    }
    nodes.stream().filter(ClusterNode::ready).forEach(node -> awaited.remove(node.name()));
    return awaited.isEmpty()
        ? Optional.empty()
        : Optional.of("not ready: " + Text.some(List.copyOf(awaited)));
  }

  /** A misspelt name must not pass for a drained node. */
  private static void checkSelection(
      NodeSelection selection, List<ClusterNode> nodes, PlanDraft draft) {
    Set<String> missing = new LinkedHashSet<>(selection.names());
    nodes.forEach(node -> missing.remove(node.name()));
    if (!missing.isEmpty()) {
      throw new NodepoolException(
          Code.NOT_FOUND, "The cluster has no " + Text.nodes(List.copyOf(missing)));
    }
    if (nodes.isEmpty()) {
      String selector = selection.selector().orElse("");
      if (LIKE_NAMES.matcher(selector).matches()) {
        throw new NodepoolException(
            Code.NOT_FOUND,
            "No node has the label "
                + Text.quote(selector)
                + "; to select nodes by name, give a list of names");
      }
      draft.warn("no node matches " + selector);
    }
  }
}
