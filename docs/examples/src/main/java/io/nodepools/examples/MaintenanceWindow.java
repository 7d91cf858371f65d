package io.nodepools.examples;

import io.nodepools.Cluster;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.Plan;
import io.nodepools.ProgressListener;
import io.nodepools.RunOptions;
import io.nodepools.kube.KubeCluster;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.stream.Stream;

/**
 * Takes nodes out of service one at a time, has each one serviced, and brings it back. It needs no
 * backend. No drain runs past the end of the window, and a node that somebody else had cordoned
 * stays cordoned.
 */
public final class MaintenanceWindow {
  /** The work on an empty node, which returns once the machine is up again. */
  @FunctionalInterface
  public interface Service {
    /** Services the node, and returns whether that went well. */
    boolean perform(String node);
  }

  private static final DrainOptions DRAIN = DrainOptions.builder().deleteEmptyDirData(true).build();

  private final Cluster cluster;
  private final InstantSource clock;
  private final PrintStream out;

  /** Tests pass the testkit's fake as the cluster, and its time as the clock. */
  public MaintenanceWindow(Cluster cluster, InstantSource clock, PrintStream out) {
    this.cluster = cluster;
    this.clock = clock;
    this.out = out;
  }

  /** Runs the command for each node, with the node's name as its last argument. */
  public static void main(String[] arguments) {
    if (arguments.length < 4 || !arguments[2].matches("[0-9]{1,6}")) {
      System.err.println("Usage: MaintenanceWindow KUBECONFIG SELECTOR MINUTES COMMAND...");
      System.exit(2);
    }
    Instant end = Instant.now().plus(Duration.ofMinutes(Long.parseLong(arguments[2])));
    List<String> command = List.of(arguments).subList(3, arguments.length);
    boolean done = false;
    try (KubeCluster cluster = KubeCluster.fromKubeconfig(Path.of(arguments[0]))) {
      List<String> left =
          new MaintenanceWindow(cluster, InstantSource.system(), System.out)
              .run(NodeSelection.matching(arguments[1]), end, node -> execute(command, node));
      done = left.isEmpty();
      System.out.println(done ? "Every node was serviced." : "Still to service: " + left);
    } catch (NodepoolException | IllegalArgumentException e) {
      System.err.println(e.getMessage());
    }
    System.exit(done ? 0 : 1);
  }

  /** Services the nodes until one fails or the window ends, and returns those still to do. */
  public List<String> run(NodeSelection selection, Instant end, Service service) {
    List<String> nodes = cluster.nodes(selection).stream().map(ClusterNode::name).toList();
    Plan plan = cluster.planDrain(selection, DRAIN);
    out.println(plan);
    int done = 0;
    while (!plan.isBlocked() && done < nodes.size() && maintain(nodes.get(done), end, service)) {
      done++;
    }
    return nodes.subList(done, nodes.size());
  }

  private boolean maintain(String name, Instant end, Service service) {
    List<String> node = List.of(name);
    Duration left = Duration.between(clock.instant(), end);
    if (left.isNegative() || left.isZero()) {
      out.println("The window has ended.");
      return false;
    }
    RunOptions reporting = RunOptions.builder().listener(ProgressListener.printingTo(out)).build();
    try {
      cluster.drain(NodeSelection.named(node), DRAIN, reporting.toBuilder().timeout(left).build());
    } catch (NodepoolException e) {
      out.println(e.getMessage());
      cluster.uncordon(node); // Nothing was done to the machine, so it can take pods again.
      return false;
    }
    if (!service.perform(name)) {
      out.println("Servicing " + name + " failed, so it stays cordoned.");
      return false;
    }
    cluster.awaitReady(NodeSelection.named(node), reporting);
    cluster.uncordon(node);
    return true;
  }

  private static boolean execute(List<String> command, String node) {
    ProcessBuilder process =
        new ProcessBuilder(Stream.concat(command.stream(), Stream.of(node)).toList());
    try {
      return process.inheritIO().start().waitFor() == 0;
    } catch (IOException e) {
      System.err.println(e.getMessage());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    return false;
  }
}
