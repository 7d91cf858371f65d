package io.nodepools.aws.eks.internal;

import io.nodepools.AMIReleaseVersion;
import io.nodepools.Capability;
import io.nodepools.NodepoolOptions;
import io.nodepools.Summary;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.EksDetails;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.InstanceSelector;
import io.nodepools.aws.eks.internal.tags.Tags;
import io.nodepools.internal.Checks;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.spi.Backend;
import io.nodepools.spi.JsonFormat;
import io.nodepools.spi.NodeShape;
import io.nodepools.spi.UpgradeStyle;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;

/** What is known of EKS node groups without a connection. */
public final class EksBackend implements Backend<EksSpec> {
  public static final JsonFormat<EksSpec> SPEC_FORMAT =
      JsonFormat.of(
          EksSpec.class,
          "preBootstrapCommands",
          "overrideBootstrapCommand",
          "kubeletConfig",
          "bottlerocketSettings");

  private static final int LONGEST_NAME = 63;

  private final boolean knowsWholeSpecs;

  /**
   * AWS gives back only a part of a spec, so the driver's pools compare fingerprints themselves.
   */
  public EksBackend(boolean knowsWholeSpecs) {
    this.knowsWholeSpecs = knowsWholeSpecs;
  }

  @Override
  public String name() {
    return "eks";
  }

  @Override
  public Optional<JsonFormat<EksSpec>> specFormat() {
    return Optional.of(SPEC_FORMAT);
  }

  @Override
  public Set<Capability> capabilities() {
    return EnumSet.allOf(Capability.class);
  }

  @Override
  public UpgradeStyle upgradeStyle(EksSpec spec) {
    return spec.kind() == EksSpec.Kind.MANAGED ? UpgradeStyle.DELEGATED : UpgradeStyle.REPLACE;
  }

  /**
   * Only EC2 knows a type's resources, so this gives the selector's, or else the default type's.
   */
  @Override
  public NodeShape shape(EksSpec spec) {
    InstanceSelector selector =
        spec.instanceSelector().orElseGet(() -> InstanceSelector.builder().build());
    return NodeShape.builder(
            selector.cpu().orElse(2),
            Math.max(1, selector.memoryMiB().orElse(8192) / 1024),
            spec.maxPods().orElse(29))
        .machineType(
            spec.instanceTypes().isEmpty()
                ? EksSpecRules.DEFAULT_TYPE
                : String.join(",", spec.instanceTypes()))
        .kubernetesVersion(
            spec.kubernetesVersion()
                .or(() -> spec.releaseVersion().flatMap(AMIReleaseVersion::kubernetesVersion)))
        .build();
  }

  @Override
  public EksSpec atVersion(EksSpec spec, String kubernetesVersion) {
    KubernetesVersion version = KubernetesVersion.parse(kubernetesVersion);
    return spec.toBuilder().kubernetesVersion(version.major() + "." + version.minor()).build();
  }

  @Override
  public Optional<Object> details(NodepoolOptions<EksSpec> pool) {
    EksSpec spec = pool.spec();
    EksDetails.Builder details = EksDetails.builder().clusterName("fake").kind(spec.kind());
    return Optional.of(
        spec.kind() == EksSpec.Kind.MANAGED
            ? details.status("ACTIVE").spec(spec).build()
            : details.status("CREATE_COMPLETE").build());
  }

  @Override
  public void checkName(String name) {
    Checks.that(
        name.matches("[\\w-]{1,100}"),
        "name",
        name,
        "must be at most 100 letters, digits, '-' or '_'");
  }

  @Override
  public void checkCreate(NodepoolOptions<EksSpec> options) {
    String name = options.name();
    Checks.that(
        name.length() <= LONGEST_NAME && name.matches(".*[A-Za-z0-9]"),
        "name",
        name,
        "must be at most 63 characters and end with a letter or digit, since it is a label's"
            + " value");
    Checks.that(
        options.spec().kind() == EksSpec.Kind.MANAGED || !name.contains("_"),
        "name",
        name,
        "cannot hold '_', since it is part of a stack's name");
    options.labels().keySet().forEach(EksSpecRules::checkLabel);
    AwsLimits.checkLabels(options.spec(), options.labels(), options.taints());
    options
        .spec()
        .maxUnavailable()
        .filter(limit -> !limit.isPercentage())
        .ifPresent(
            limit ->
                Checks.that(
                    limit.roundedUp(0) <= Math.max(1, options.size().max()),
                    "maxUnavailable",
                    limit,
                    "must not be above size.max " + options.size().max()));
  }

  @Override
  public void checkSpec(EksSpec spec) {
    EksSpecRules.check(spec);
    SdkLimits.ACTUAL.checkSpec(spec);
  }

  @Override
  public void checkSpecChange(Summary pool, EksSpec spec, EksSpec wanted) {
    if (knowsWholeSpecs) {
      ChangeRules.checkSpecChange(pool.name(), spec, wanted);
    }
  }

  @Override
  public void checkUpgrade(Summary pool, EksSpec spec, UpgradeOptions options) {
    ChangeRules.checkUpgrade(pool.name(), spec, options);
  }

  @Override
  public void checkUpdate(UpdateOptions options) {
    options.labels().keySet().forEach(EksSpecRules::checkLabel);
    options
        .removedLabels()
        .forEach(
            key ->
                Checks.that(
                    !Tags.IDENTITY_LABELS.contains(key),
                    "removedLabels",
                    key,
                    "is how eksctl finds the group's nodes"));
  }
}
