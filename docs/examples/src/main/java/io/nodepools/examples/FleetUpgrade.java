package io.nodepools.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.Amount;
import io.nodepools.Change;
import io.nodepools.Cluster;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.RolloutOptions;
import io.nodepools.RunOptions;
import io.nodepools.Summary;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.EksCluster;
import io.nodepools.aws.eks.EksDetails;
import io.nodepools.aws.eks.EksNodepools;
import io.nodepools.aws.eks.EksSpec;
import java.io.PrintStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Scanner;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

/**
 * Brings every node group of several EKS clusters to its control plane's version and the latest
 * image. Nothing changes until every plan has been shown and approved, and the first failure stops
 * the rest. After a failure or a crash, run it again.
 */
public final class FleetUpgrade {
  private static final DrainOptions DRAIN = DrainOptions.builder().deleteEmptyDirData(true).build();
  private static final RolloutOptions PACE =
      RolloutOptions.builder().maxSurge(Amount.percent(25)).build();

  /** EKS replaces all of a managed group's nodes within one wait. */
  private static final Duration LONGEST_WAIT = Duration.ofHours(3);

  /** One cluster. Tests make it from the testkit's fake. */
  public record Member(String name, Cluster kubernetes, Nodepools<EksSpec> pools) {}

  /** How a run ended. */
  public enum Outcome {
    UP_TO_DATE,
    BLOCKED,
    DECLINED,
    UPGRADED,
    FAILED
  }

  private record Upgrade(Member cluster, Plan plan) {}

  private final PrintStream out;
  private final BooleanSupplier approval;

  /** The approval is asked for once, after the plans have been printed. */
  public FleetUpgrade(PrintStream out, BooleanSupplier approval) {
    this.out = out;
    this.approval = approval;
  }

  /** Takes the names of clusters in the configured AWS account and region, in upgrade order. */
  public static void main(String[] names) {
    if (names.length == 0) {
      System.err.println("Usage: FleetUpgrade CLUSTER...");
      System.exit(2);
    }
    Outcome outcome = Outcome.FAILED;
    List<EksCluster> clusters = new ArrayList<>();
    List<Member> fleet = new ArrayList<>();
    try {
      for (String name : names) {
        EksCluster cluster = EksCluster.fromEnvironment(name);
        clusters.add(cluster);
        fleet.add(new Member(name, cluster.kubernetes(), EksNodepools.builder(cluster).build()));
      }
      outcome = new FleetUpgrade(System.out, FleetUpgrade::askOperator).run(fleet);
    } catch (NodepoolException | IllegalArgumentException e) {
      System.err.println(e.getMessage());
    } finally {
      fleet.forEach(member -> member.pools().close());
      clusters.forEach(EksCluster::close);
    }
    System.exit(outcome == Outcome.UPGRADED || outcome == Outcome.UP_TO_DATE ? 0 : 1);
  }

  /** Plans, asks and upgrades. A cluster that cannot be planned is an exception. */
  public Outcome run(List<Member> fleet) {
    List<Upgrade> upgrades = fleet.stream().flatMap(FleetUpgrade::plan).toList();
    upgrades.forEach(upgrade -> out.println(upgrade.cluster().name() + ": " + upgrade.plan()));
    if (upgrades.isEmpty()) {
      out.println("Every node group is up to date.");
      return Outcome.UP_TO_DATE;
    }
    if (upgrades.stream().anyMatch(upgrade -> upgrade.plan().isBlocked())) {
      out.println("Nothing was changed. Clear the blockers, and run this again.");
      return Outcome.BLOCKED;
    }
    return approval.getAsBoolean() ? apply(upgrades) : Outcome.DECLINED;
  }

  private static Stream<Upgrade> plan(Member cluster) {
    UpgradeOptions target =
        UpgradeOptions.builder()
            .kubernetesVersion(cluster.kubernetes().kubernetesMinorVersion())
            .build();
    return cluster.pools().list().stream()
        .map(pool -> cluster.pools().plan(change(pool, target)))
        .filter(plan -> !plan.isEmpty())
        .map(plan -> new Upgrade(cluster, plan));
  }

  private static Change<EksSpec> change(Summary pool, UpgradeOptions target) {
    Change<EksSpec> upgrade = Change.upgrade(pool.name(), target).withDrain(DRAIN);
    // EKS sets the pace of a managed group, so a pace of ours would be refused.
    boolean managed = pool.details(EksDetails.class).orElseThrow().kind() == EksSpec.Kind.MANAGED;
    return managed ? upgrade : upgrade.withRollout(PACE);
  }

  private Outcome apply(List<Upgrade> upgrades) {
    for (Upgrade upgrade : upgrades) {
      String cluster = upgrade.cluster().name();
      RunOptions run =
          RunOptions.builder()
              .waitTimeout(LONGEST_WAIT)
              .listener(event -> out.println(cluster + " " + event))
              .build();
      try {
        // Applying the plan, not the change, refuses whatever has not been approved.
        upgrade.cluster().pools().apply(upgrade.plan(), run);
      } catch (NodepoolException e) {
        out.println("Stopped in " + cluster + " with " + e.code() + ": " + e.getMessage());
        return Outcome.FAILED;
      }
    }
    return Outcome.UPGRADED;
  }

  private static boolean askOperator() {
    System.out.print("Type yes to carry out these plans: ");
    System.out.flush();
    Scanner answers = new Scanner(System.in, UTF_8);
    return answers.hasNextLine() && answers.nextLine().strip().equals("yes");
  }
}
