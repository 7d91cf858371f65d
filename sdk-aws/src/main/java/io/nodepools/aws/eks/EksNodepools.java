package io.nodepools.aws.eks;

import static java.util.Objects.requireNonNull;

import io.nodepools.Change;
import io.nodepools.LockOptions;
import io.nodepools.NodepoolOptions;
import io.nodepools.Nodepools;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.aws.eks.internal.Batch;
import io.nodepools.aws.eks.internal.EksBackend;
import io.nodepools.aws.eks.internal.EksContext;
import io.nodepools.aws.eks.internal.EksSettings;
import io.nodepools.aws.eks.internal.config.ConfigFile;
import io.nodepools.aws.eks.internal.create.ResolvedOptions;
import io.nodepools.aws.eks.internal.pool.EksDriver;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.spi.Backend;
import io.nodepools.spi.Calls;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Makes {@link Nodepools} of an EKS cluster's node groups, managed and self-managed alike.
 *
 * <pre>{@code
 * try (EksCluster cluster = EksCluster.fromEnvironment("prod");
 *     Nodepools<EksSpec> pools = EksNodepools.builder(cluster).build()) {
 *   EksSpec spec = EksSpec.managed().addInstanceType("m6i.large").build();
 *   pools.create(NodepoolOptions.builder("web", spec).size(Size.of(1, 3, 10)).build());
 * }
 * }</pre>
 */
public final class EksNodepools {
  private EksNodepools() {}

  /** Starts the settings for a cluster, which stays the caller's to close. */
  public static Builder builder(EksCluster cluster) {
    return new Builder(requireNonNull(cluster, "cluster"));
  }

  /** This backend's spec type, rules and capabilities, for the testkit's fake to take on. */
  public static Backend<EksSpec> backend() {
    return new EksBackend(true);
  }

  /** Creates the groups that the filter chooses, eight at a time, as {@link #applyAll} does. */
  public static Map<String, Result> createAll(
      Nodepools<EksSpec> pools,
      List<NodepoolOptions<EksSpec>> groups,
      NameFilter filter,
      RunOptions options) {
    return applyAll(pools, filter.choose(groups).stream().map(Change::create).toList(), 8, options);
  }

  /**
   * Makes one change to each of several groups, and returns the results by name. All are planned
   * before any is made. One that fails stops no other; the exception names each that did, and holds
   * theirs as suppressed. Time limits apply to each change.
   *
   * @param parallel how many groups are changed side by side, from 1 to 8
   */
  public static Map<String, Result> applyAll(
      Nodepools<EksSpec> pools, List<Change<EksSpec>> changes, int parallel, RunOptions options) {
    return Batch.apply(pools, changes, options, parallel);
  }

  /**
   * Checks the chosen groups against AWS without writing anything, and returns them with their
   * defaults, subnets and instance types filled in. {@link EksctlConfig#toYaml} prints them.
   */
  public static EksctlConfig dryRun(
      EksCluster cluster, List<NodepoolOptions<EksSpec>> groups, NameFilter filter) {
    EksContext context = new EksContext(cluster, builder(cluster).policy());
    return new EksctlConfig(
        new ConfigFile(
            cluster.name(),
            Optional.of(cluster.aws().region().id()),
            filter.choose(groups).stream().map(group -> spellOut(context, group)).toList()));
  }

  private static NodepoolOptions<EksSpec> spellOut(
      EksContext context, NodepoolOptions<EksSpec> group) {
    return Calls.inRealTime()
        .read(
            call ->
                Checks.argument(
                    () -> {
                      backend().checkName(group.name());
                      backend().checkSpec(group.spec());
                      backend().checkCreate(group);
                      return new ResolvedOptions(call, context, group).spelledOut();
                    }));
  }

  /** The settings of a cluster's node groups. */
  public static final class Builder {
    private final EksCluster cluster;
    private LockOptions lock = LockOptions.defaults();
    private NodeAuthorization authorization = NodeAuthorization.AUTOMATIC;
    private boolean nvidiaPlugin = true;
    private boolean neuronPlugin = true;
    private boolean efaPlugin = true;
    private boolean checksAddOns = true;
    private boolean replacesFailedGroups;
    private boolean keepsRoleMappings;
    private boolean rollsBack = true;
    private Optional<String> cloudFormationRole = Optional.empty();

    private Builder(EksCluster cluster) {
      this.cluster = cluster;
    }

    /** Sets how groups are locked. */
    public Builder lock(LockOptions options) {
      lock = requireNonNull(options, "lock");
      return this;
    }

    /** Sets how the nodes of new self-managed groups are let in. */
    public Builder nodeAuthorization(NodeAuthorization how) {
      authorization = requireNonNull(how, "nodeAuthorization");
      return this;
    }

    /** Leaves the NVIDIA device plugin to the caller. */
    public Builder withoutNvidiaDevicePlugin() {
      nvidiaPlugin = false;
      return this;
    }

    /** Leaves the Neuron device plugin to the caller. */
    public Builder withoutNeuronDevicePlugin() {
      neuronPlugin = false;
      return this;
    }

    /** Leaves the EFA device plugin to the caller. */
    public Builder withoutEfaDevicePlugin() {
      efaPlugin = false;
      return this;
    }

    /** Creates groups even if the cluster's networking add-ons would not run on their nodes. */
    public Builder skipOutdatedAddOnsCheck() {
      checksAddOns = false;
      return this;
    }

    /**
     * Has create clear away a group that never came up, rather than fail with the original cause.
     */
    public Builder replaceFailedGroups() {
      replacesFailedGroups = true;
      return this;
    }

    /** Has delete leave the aws-auth entry, or the access entry of a role that the caller gave. */
    public Builder keepRoleMappings() {
      keepsRoleMappings = true;
      return this;
    }

    /**
     * Has CloudFormation keep the resources of a stack that fails, so that they can be looked at.
     */
    public Builder disableRollback() {
      rollsBack = false;
      return this;
    }

    /** Has CloudFormation act as this service role. */
    public Builder cloudFormationRole(String arn) {
      Checks.that(
          arn.matches("arn:[a-z-]+:iam::[0-9]+:role/\\S+"),
          "cloudFormationRole",
          arn,
          "must be a role's ARN");
      cloudFormationRole = Optional.of(arn);
      return this;
    }

    /** Returns the pools, without any request. */
    public Nodepools<EksSpec> build() {
      ModuleVersions.check("sdk-aws", EksNodepools.class);
      Checks.that(
          cluster.kubernetes().access().hasAccess() || !lock.enabled(),
          "lock",
          "in " + lock.namespace(),
          "needs cluster access; turn it off with LockOptions.withoutLock()");
      return Nodepools.of(
          new EksDriver(new EksContext(cluster, policy())), cluster.kubernetes(), lock);
    }

    private EksSettings policy() {
      return new EksSettings(
          authorization,
          nvidiaPlugin,
          neuronPlugin,
          efaPlugin,
          checksAddOns,
          replacesFailedGroups,
          keepsRoleMappings,
          rollsBack,
          cloudFormationRole);
    }
  }
}
