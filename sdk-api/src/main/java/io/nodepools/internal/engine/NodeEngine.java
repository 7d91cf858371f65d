package io.nodepools.internal.engine;

import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.UncordonScope;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.ClusterPort;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Drains and uncordons any nodes, with no backend. */
public final class NodeEngine {
  /** A node's name is also a selector, for a label that no node has. */
  private static final Pattern LIKE_NAMES = Pattern.compile("[-a-zA-Z0-9., ]+");

  private final ClusterPort port;

  /** A drain or an uncordon, to be planned or applied. */
  public sealed interface Job {
    NodeSelection selection();

    String title();
  }

  /** {@code forRemoval} is for a backend that ends the machines afterwards. */
  public record DrainJob(NodeSelection selection, DrainOptions options, boolean forRemoval)
      implements Job {
    public DrainJob(NodeSelection selection, DrainOptions options) {
      this(selection, options, false);
    }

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

  public NodeEngine(ClusterPort port) {
    this.port = port;
  }

  public String version() {
    return Calls.read(port, port::kubernetesVersion);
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
    return Calls.read(port, run -> sorted(port.nodesMatching(run, "")));
  }

  public List<ClusterNode> nodes(NodeSelection selection) {
    return Calls.read(port, run -> select(run, selection));
  }

  public void awaitReady(NodeSelection selection, RunOptions options) {
    if (options.detach()) {
      throw new NodepoolException(Code.UNSUPPORTED, "Cannot detach from a wait");
    }
    Calls.change(
        port,
        options,
        "wait for " + selection,
        run -> run.await("the nodes are ready", () -> unready(run, selection)));
  }

  public Plan plan(Job job) {
    return Calls.read(
        port,
        run -> {
          Draft draft = draft(run, job);
          Outlook.addWarnings(port, run, draft);
          return new ReviewedPlan(draft, origin(), job);
        });
  }

  public Result apply(Job job, RunOptions options) {
    return apply(job, options, draft -> {});
  }

  public Result apply(Plan plan, RunOptions options) {
    ReviewedPlan reviewed = ReviewedPlan.from(plan, origin());
    return apply((Job) reviewed.subject(), options, reviewed::requireCovers);
  }

  private Result apply(Job job, RunOptions options, Consumer<Draft> check) {
    return Calls.change(
        port,
        options,
        job.title(),
        run ->
            run.retrying(
                () -> {
                  Draft draft = draft(run, job);
                  if (!run.isUnderWay()) {
                    check.accept(draft);
                  }
                  draft.carryOut(run);
                }));
  }

  private Draft draft(Run run, Job job) {
    Draft draft = new Draft(job.title());
    List<ClusterNode> nodes = selectStrictly(run, job.selection(), draft);
    Marks.checkFormat(nodes);
    if (job instanceof DrainJob drain) {
      PodRules rules =
          new PodRules(
              drain.options(), drain.forRemoval() ? PodRules.Aim.REMOVAL : PodRules.Aim.DRAIN);
      draft.addDrain(
          new Forecast(port, run, rules, nodes),
          nodes,
          () -> Drain.nodes(port, run, rules, () -> select(run, job.selection())));
    } else if (job instanceof UncordonJob uncordon) {
      draft.addRelease(new Marks(port, run), nodes, uncordon.scope());
    }
    return draft;
  }

  private List<ClusterNode> select(Run run, NodeSelection selection) {
    return sorted(
        selection
            .selector()
            .map(selector -> port.nodesMatching(run, selector))
            .orElseGet(() -> port.nodesNamed(run, selection.names())));
  }

  private static List<ClusterNode> sorted(List<ClusterNode> nodes) {
    return nodes.stream()
        .sorted(Comparator.comparing(ClusterNode::name, Text.NATURAL_ORDER))
        .toList();
  }

  private Optional<String> unready(Run run, NodeSelection selection) {
    List<ClusterNode> nodes = select(run, selection);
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
  private List<ClusterNode> selectStrictly(Run run, NodeSelection selection, Draft draft) {
    List<ClusterNode> nodes = select(run, selection);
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
    return nodes;
  }

  private String origin() {
    return "the nodes of " + port.id();
  }
}
