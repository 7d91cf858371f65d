package io.nodepools.aws.eks.internal.pool;

import static java.util.Objects.requireNonNullElse;

import io.nodepools.AMIReleaseVersion;
import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.EksDetails;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.internal.EksSpecRules;
import io.nodepools.aws.eks.internal.GroupStack;
import io.nodepools.aws.eks.internal.Image;
import io.nodepools.aws.eks.internal.ManagedFields;
import io.nodepools.aws.eks.internal.Nodegroups;
import io.nodepools.aws.eks.internal.SdkLimits;
import io.nodepools.aws.eks.internal.SpecFingerprint;
import io.nodepools.aws.eks.internal.TemplateDescription;
import io.nodepools.aws.eks.internal.Waits;
import io.nodepools.aws.eks.internal.tags.Tags;
import io.nodepools.aws.internal.Bounds;
import io.nodepools.aws.internal.Machines;
import io.nodepools.aws.internal.NodeIndex;
import io.nodepools.aws.internal.ScalingGroups;
import io.nodepools.internal.Checks;
import io.nodepools.spi.Call;
import io.nodepools.spi.NodeShape;
import io.nodepools.spi.Step;
import io.nodepools.spi.TemplateChange;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateVersion;
import software.amazon.awssdk.services.eks.model.AMITypes;
import software.amazon.awssdk.services.eks.model.Nodegroup;
import software.amazon.awssdk.services.eks.model.NodegroupStatus;
import software.amazon.awssdk.services.eks.model.UpdateNodegroupConfigRequest;

/** A managed group, whoever made it. */
final class ManagedPool extends GroupPool {
  final Nodegroup group;
  private final Optional<AutoScalingGroup> scalingGroup;
  private final Optional<Machines> machines;
  private final GroupReader.Memory.FirstSight firstSight;
  private final EksSpec reported;
  private final Summary summary;

  ManagedPool(GroupReader groups, Nodegroup group, NodeIndex index) {
    super(groups, group.nodegroupName());
    this.group = group;
    this.firstSight = groups.firstSight(group);
    this.reported = ManagedFields.spec(group);
    List<String> names =
        Stream.ofNullable(group.resources())
            .flatMap(resources -> resources.autoScalingGroups().stream())
            .map(one -> one.name())
            .toList();
    this.scalingGroup =
        names.stream()
            .findFirst()
            .flatMap(first -> groups.context().scalingGroups().named(groups.call(), first));
    boolean custom = group.amiType() == AMITypes.CUSTOM;
    this.machines =
        scalingGroup.map(
            one ->
                new Machines(
                    groups.call(),
                    groups.context().scalingGroups(),
                    one,
                    index,
                    instance ->
                        custom
                            || index
                                .nodeOf(instance.instanceId())
                                .flatMap(GroupPool::minorOf)
                                .map(minor -> minor.equals(group.version()))
                                .orElse(true),
                    DETACHED_FROM,
                    false));

    Summary.Builder known =
        Summary.builder(
                name,
                new ManagedBounds(context, group, scalingGroup).size(),
                machines.map(Machines::nodes).orElse(List.of()))
            .labels(Tags.withoutIdentity(group.labels()))
            .taints(ManagedFields.taints(group))
            .kubernetesVersion(Optional.ofNullable(group.version()))
            .createdAt(Optional.ofNullable(group.createdAt()));
    List<String> types =
        group.instanceTypes().isEmpty()
            ? templateOf(groups, group)
                .map(version -> version.launchTemplateData().instanceTypeAsString())
                .stream()
                .toList()
            : group.instanceTypes();
    if (!types.isEmpty()) {
      known.machineType(String.join(",", types));
    }
    if (Nodegroups.hasFailed(group)) {
      known.status(Summary.Status.FAILED).statusReason(Nodegroups.health(group));
    } else if (group.status() != NodegroupStatus.ACTIVE) {
      known
          .status(
              group.status() == NodegroupStatus.DELETING
                  ? Summary.Status.DELETING
                  : Summary.Status.UPDATING)
          .statusReason(Nodegroups.health(group));
    }
    boolean madeByEksctl =
        group.tags().containsKey(Tags.TYPE) && !group.tags().containsKey(Tags.SPEC);
    this.summary =
        known
            .backendDetails(
                EksDetails.builder()
                    .clusterName(context.name())
                    .kind(EksSpec.Kind.MANAGED)
                    .status(group.statusAsString())
                    .spec(reported)
                    .stackName(
                        Optional.ofNullable(group.tags().get("aws:cloudformation:stack-name"))
                            .or(
                                () ->
                                    Optional.of(
                                            groups.context().stacks().nameOf(group.nodegroupName()))
                                        .filter(unused -> madeByEksctl)))
                    .image(
                        Optional.ofNullable(
                            custom ? group.releaseVersion() : group.amiTypeAsString()))
                    .releaseVersion(
                        Optional.ofNullable(group.releaseVersion())
                            .flatMap(AMIReleaseVersion::tryParse))
                    .roleArn(Optional.ofNullable(group.nodeRole()))
                    .autoScalingGroups(names)
                    .build())
            .build();
  }

  @Override
  public void checkFormat() {
    SpecFingerprint.checkFormat("Group " + name, group.tags());
  }

  @Override
  public Summary summary() {
    return summary;
  }

  @Override
  public List<PoolNode> nodes() {
    return machines.map(Machines::nodes).orElse(List.of());
  }

  @Override
  Machines machines() {
    return machines.orElseThrow(
        () ->
            new NodepoolException(
                NodepoolException.Code.BACKEND_FAILURE,
                "The " + Nodegroups.health(group) + ", and has no Auto Scaling group"));
  }

  @Override
  Bounds bounds() {
    return new ManagedBounds(context, group, scalingGroup);
  }

  @Override
  public EksSpec spec() {
    return reported;
  }

  @Override
  public boolean mayMatch(EksSpec spec) {
    return !group.tags().containsKey(Tags.SPEC)
        && !isAsReported(new SpecFingerprint(spec))
        && spec.kind() == EksSpec.Kind.MANAGED
        && spec.spot() == reported.spot()
        && isConfiguredAs(spec)
        && spec.releaseVersion().stream()
            .allMatch(release -> release().equals(Optional.of(release)))
        && showsMachinesOf(spec);
  }

  @Override
  public boolean matches(EksSpec spec) {
    SpecFingerprint wanted = new SpecFingerprint(spec);
    return (isAsReported(wanted) || (isAsMade(wanted) && hasMachineOf(spec)))
        && isConfiguredAs(spec)
        && spec
            .kubernetesVersion()
            .filter(unused -> spec.ami().isEmpty())
            .map(Image::minorOf)
            .stream()
            .allMatch(minor -> minor.equals(group.version()))
        && spec.releaseVersion().stream()
            .allMatch(release -> release().equals(Optional.of(release)))
        && (spec.launchTemplateVersion().isEmpty()
            || spec.launchTemplateVersion().equals(reported.launchTemplateVersion()));
  }

  @Override
  public Optional<NodeShape> shape() {
    return shapeOf(
            summary.machineType().map(types -> types.split(",", -1)[0]),
            EksSpecRules.family(reported).isWindows())
        .map(
            shape ->
                shape.toBuilder()
                    .putLabel(Tags.MANAGED_LABEL, name)
                    .putLabel(
                        "eks.amazonaws.com/capacityType",
                        requireNonNullElse(group.capacityTypeAsString(), "ON_DEMAND"))
                    .build());
  }

  @Override
  public Optional<String> pending() {
    return Optional.of(Nodegroups.health(group))
        .filter(unused -> group.statusAsString().matches("CREATING|UPDATING|DELETING"));
  }

  /** EKS keeps a group DEGRADED after a shortage until a scale-out succeeds. */
  @Override
  public boolean mayRecover() {
    return group.status() == NodegroupStatus.DEGRADED
        && firstSight.issues().containsAll(Nodegroups.issues(group))
        && machines.filter(some -> !some.launchFailedAfter(firstSight.at())).isPresent();
  }

  void warnIfDegraded() {
    if (group.status() == NodegroupStatus.DEGRADED) {
      call.warn("this goes ahead although " + Nodegroups.health(group));
    }
  }

  @Override
  public List<Step> resize(Size size) {
    List<Step> steps = super.resize(size);
    if (size.desired() > summary.size().desired()) {
      warnIfDegraded();
    }
    return steps;
  }

  /** EKS takes a detached instance for a fault of its group. */
  @Override
  public boolean canSurge() {
    return false;
  }

  @Override
  public List<Step> repair() {
    if (group.status() == NodegroupStatus.CREATING) {
      return List.of(
          Waits.unlessDetached(
              "Wait until EKS has created the group",
              run -> context.nodegroups().awaitCreated(run, name)));
    }
    List<Step> steps = new ArrayList<>(missingAutoscalerTags());
    scalingGroup.ifPresent(
        one -> steps.addAll(suspension(one, Optional.ofNullable(group.tags().get(Tags.SUSPEND)))));
    return steps;
  }

  private List<Step> missingAutoscalerTags() {
    if (!group.tags().containsKey(Tags.MIRRORED)
        || scalingGroup.isEmpty()
        || pending().isPresent()) {
      return List.of();
    }
    Map<String, String> missing = Tags.nodeTemplate(summary.labels(), summary.taints());
    group
        .tags()
        .forEach(
            (key, value) -> {
              if (!Tags.isReserved(key)) {
                missing.put(key, value);
              }
            });
    missing.entrySet().removeAll(ScalingGroups.tagsOf(scalingGroup.get()).entrySet());
    return missing.isEmpty()
        ? List.of()
        : List.of(
            Step.of(
                "Set the autoscaler's tags",
                run ->
                    context
                        .scalingGroups()
                        .tag(run, scalingGroup.get().autoScalingGroupName(), missing)));
  }

  @Override
  public List<Step> update(UpdateOptions update) {
    List<Step> steps = new ArrayList<>();
    scalingGroup.ifPresent(
        one ->
            steps.addAll(
                mirror(
                    one.autoScalingGroupName(),
                    ScalingGroups.tagsOf(one),
                    group.tags().containsKey(Tags.MIRRORED),
                    update)));
    steps.addAll(new ManagedLabels(this).steps(update));
    steps.addAll(updateNodes(update));
    return steps;
  }

  @Override
  public TemplateChange updateSpec(EksSpec spec) {
    SpecFingerprint wanted = new SpecFingerprint(spec);
    if (!wanted.fixed().equals(new SpecFingerprint(reported).fixed()) && !isAsMade(wanted)) {
      // A spec from a file names no role, and cannot be compared with what EKS reports.
      if (!group.tags().containsKey(Tags.SPEC) && spec.iam().roleArn().isEmpty()) {
        throw madeByAnotherTool();
      }
      throw wanted.needsNewGroup(
          name,
          group.tags().containsKey(Tags.SPEC) && spec.launchTemplateId().isEmpty()
              ? group.tags().get(Tags.SPEC)
              : new SpecFingerprint(reported).fixed());
    }
    boolean newMachine =
        isAsMade(wanted)
            ? !hasMachineOf(spec)
            : !wanted.machine().equals(new SpecFingerprint(reported).machine());
    if (newMachine && !isAsMade(wanted)) {
      throw refusal(
          "has no launch template of this library's, so other machines need a new group: create"
              + " one, then delete this one");
    }
    ManagedUpgrade upgrade = new ManagedUpgrade(this);
    TemplateChange change = Checks.argument(() -> upgrade.toSpec(spec, newMachine));
    if (isConfiguredAs(spec)) {
      return change;
    }
    // AWS refuses a version that changes together with anything else.
    Step configuring =
        configure(
            "Set the group's update and repair configuration",
            !change.steps().isEmpty(),
            request -> {
              ManagedFields.updateConfig(spec, reported).ifPresent(request::updateConfig);
              spec.nodeRepair().map(ManagedFields::toEks).ifPresent(request::nodeRepairConfig);
            });
    return TemplateChange.delegated(
            Stream.concat(Stream.of(configuring), change.steps().stream()).toList(),
            change.outdated(),
            change.delegatedWork().orElseThrow())
        .withFields(
            Stream.concat(
                    ManagedFields.configChanges(spec, reported).stream(),
                    change.fields().orElseThrow().stream())
                .toList());
  }

  @Override
  public TemplateChange upgrade(UpgradeOptions options) {
    return Checks.argument(() -> new ManagedUpgrade(this).to(options));
  }

  @Override
  public List<Step> delete() {
    List<Step> ending = ManagedDeletion.steps(this);
    return machines.map(found -> found.balancers().leaveBefore(nodes(), ending)).orElse(ending);
  }

  @Override
  Optional<NodepoolException> creationFailure() {
    return Optional.of(group)
        .filter(one -> one.status() == NodegroupStatus.CREATE_FAILED)
        .map(Nodegroups::failed);
  }

  @Override
  boolean isBeingDeleted() {
    return group.statusAsString().startsWith("DELET");
  }

  Optional<AMIReleaseVersion> release() {
    return Optional.ofNullable(group.releaseVersion()).flatMap(AMIReleaseVersion::tryParse);
  }

  Optional<LaunchTemplateVersion> template() {
    Optional<LaunchTemplateVersion> version = templateOf(groups, group);
    version.ifPresent(TemplateDescription::checkFormat);
    return version;
  }

  /** The stack in which eksctl keeps the group. */
  Optional<GroupStack> stack() {
    Optional<GroupStack> stack = context.stacks().ofGroup(call, name);
    groups.requireUnambiguous(name, stack.filter(one -> !one.isManaged()).isPresent());
    return stack;
  }

  private static Optional<LaunchTemplateVersion> templateOf(GroupReader groups, Nodegroup group) {
    return Optional.ofNullable(group.launchTemplate())
        .flatMap(
            named -> groups.template(named.id(), requireNonNullElse(named.version(), "$Default")));
  }

  private boolean isConfiguredAs(EksSpec spec) {
    if (spec.nodeRepair().isPresent()) {
      SdkLimits.ACTUAL.checkRepair(call, context.aws(), context.name(), name);
    }
    return ManagedFields.isConfiguredAs(spec, reported);
  }

  private boolean isAsMade(SpecFingerprint spec) {
    return spec.fixed().equals(group.tags().get(Tags.SPEC));
  }

  private boolean isAsReported(SpecFingerprint spec) {
    SpecFingerprint live = new SpecFingerprint(reported);
    return spec.fixed().equals(live.fixed()) && spec.machine().equals(live.machine());
  }

  private boolean hasMachineOf(EksSpec spec) {
    return spec.launchTemplateId().isPresent()
        || template()
            .filter(
                version ->
                    TemplateDescription.parse(version.versionDescription())
                        .machine()
                        .equals(new SpecFingerprint(spec).machine()))
            .isPresent();
  }

  Step configure(
      String description,
      boolean isFollowed,
      Consumer<UpdateNodegroupConfigRequest.Builder> change) {
    Consumer<Call> work =
        run -> {
          String update = context.nodegroups().configure(run, name, change);
          if (!run.isDetached()) {
            context.nodegroups().await(run, name, update);
          }
        };
    return isFollowed ? Step.attended(description, work) : Step.of(description, work);
  }
}
