package io.nodepools.aws.eks.internal.pool;

import static java.util.stream.Collectors.joining;

import io.nodepools.NodepoolException;
import io.nodepools.PoolNode;
import io.nodepools.Size;
import io.nodepools.Summary;
import io.nodepools.UpdateOptions;
import io.nodepools.UpgradeOptions;
import io.nodepools.aws.eks.EksDetails;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.internal.ChangeRules;
import io.nodepools.aws.eks.internal.EksControlPlane;
import io.nodepools.aws.eks.internal.EksSpecRules;
import io.nodepools.aws.eks.internal.GroupStack;
import io.nodepools.aws.eks.internal.Image;
import io.nodepools.aws.eks.internal.SpecFingerprint;
import io.nodepools.aws.eks.internal.TemplateDescription;
import io.nodepools.aws.eks.internal.access.Authorization;
import io.nodepools.aws.eks.internal.boot.KubeletFlags;
import io.nodepools.aws.eks.internal.create.LaunchTemplateContent;
import io.nodepools.aws.eks.internal.tags.Tags;
import io.nodepools.aws.internal.Bounds;
import io.nodepools.aws.internal.Machines;
import io.nodepools.aws.internal.NodeIndex;
import io.nodepools.aws.internal.ScalingGroups;
import io.nodepools.aws.internal.Zones;
import io.nodepools.internal.Checks;
import io.nodepools.internal.KubernetesVersion;
import io.nodepools.internal.StoredFormat;
import io.nodepools.spi.NodeShape;
import io.nodepools.spi.Step;
import io.nodepools.spi.TemplateChange;
import io.nodepools.spi.kube.KubeApi;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.ec2.model.RequestLaunchTemplateData;

/** An Auto Scaling group in a stack, whether eksctl made it or this library. */
final class SelfManagedPool extends StackPool {
  /**
   * On the group, since when it may have detached machines. Without it no request is spent on them.
   */
  private static final String SURGING = "nodepools.io/surging-since";

  /** EC2 may take a while to find an instance by a new tag. */
  private static final Duration TAG_DELAY = Duration.ofMinutes(10);

  private final AutoScalingGroup group;
  private final Map<String, String> tags;
  private final Optional<GroupTemplate> template;
  private final Optional<KubeletFlags> flags;
  private final Machines machines;
  private final Bounds bounds;
  private final Summary summary;

  SelfManagedPool(GroupReader groups, GroupStack stack, AutoScalingGroup group, NodeIndex index) {
    super(groups, stack);
    this.group = group;
    this.tags = ScalingGroups.tagsOf(group);
    Optional<GroupTemplate> used = GroupTemplate.of(groups, group);
    this.template = used;
    this.flags = used.flatMap(one -> KubeletFlags.in(one.userData()));
    this.machines =
        new Machines(
            call,
            context.scalingGroups(),
            group,
            index,
            instance -> used.map(one -> one.isCurrent(instance)).orElse(true),
            DETACHED_FROM,
            tags.containsKey(SURGING));
    this.bounds = context.scalingGroups().boundsOf(group);

    List<PoolNode> nodes = machines.nodes();
    Summary.Builder known =
        Summary.builder(name, bounds.size(), nodes)
            .kubernetesVersion(
                used.flatMap(one -> one.stamp().minor())
                    .or(
                        () ->
                            nodes.stream()
                                .filter(PoolNode::upToDate)
                                .flatMap(node -> node.node().flatMap(GroupPool::minorOf).stream())
                                .findFirst()));
    flags.ifPresent(
        given -> known.labels(Tags.withoutIdentity(given.labels())).taints(given.taints()));
    used.map(GroupTemplate::instanceTypes)
        .filter(types -> !types.isEmpty())
        .ifPresent(types -> known.machineType(String.join(",", types)));
    this.summary =
        summarize(
            known,
            EksDetails.builder()
                .image(used.flatMap(GroupTemplate::imageId))
                .autoScalingGroups(List.of(group.autoScalingGroupName())));
  }

  @Override
  public void checkFormat() {
    super.checkFormat();
    StoredFormat.refuseLater("Auto Scaling group " + group.autoScalingGroupName(), tags);
    template.map(GroupTemplate::version).ifPresent(TemplateDescription::checkFormat);
  }

  @Override
  public Summary summary() {
    return summary;
  }

  @Override
  public List<PoolNode> nodes() {
    return machines.nodes();
  }

  @Override
  public Optional<String> whyOutdated(PoolNode machine) {
    return ScalingGroups.whyOutdated(group, machine.id());
  }

  /** A stack's failed update says nothing of whether its group can start machines. */
  @Override
  public boolean mayRecover() {
    return stack.status().startsWith("UPDATE_");
  }

  @Override
  Machines machines() {
    return machines;
  }

  @Override
  Bounds bounds() {
    return bounds;
  }

  @Override
  public EksSpec spec() {
    return placeholder(template.map(one -> one.stamp().machine()).orElse(""));
  }

  @Override
  public boolean mayMatch(EksSpec spec) {
    return stack.tag(Tags.SPEC).isEmpty()
        && spec.kind() == EksSpec.Kind.SELF_MANAGED
        && showsMachinesOf(spec);
  }

  @Override
  public boolean matches(EksSpec spec) {
    SpecFingerprint wanted = new SpecFingerprint(spec);
    Optional<TemplateDescription> stamp = template.map(GroupTemplate::stamp);
    return hasFixedPartsOf(wanted)
        && stamp.map(TemplateDescription::machine).equals(Optional.of(wanted.machine()))
        && (spec.kubernetesVersion().isEmpty()
            || spec.ami().isPresent()
            || spec.kubernetesVersion()
                .map(Image::minorOf)
                .equals(stamp.flatMap(TemplateDescription::minor)));
  }

  @Override
  public Optional<NodeShape> shape() {
    return shapeOf(
        template.flatMap(one -> one.instanceTypes().stream().findFirst()),
        new Authorization(context, stack).isWindows());
  }

  @Override
  public List<Step> repair() {
    long now = call.now().getEpochSecond();
    boolean surgeIsOver =
        tags.getOrDefault(SURGING, "").matches("[0-9]{1,18}")
            && now - Long.parseLong(tags.getOrDefault(SURGING, "0")) > TAG_DELAY.toSeconds()
            && machines.detached().isEmpty();
    List<Step> steps = surgeIsOver ? List.of(endSurge()) : super.repair();
    return Stream.concat(steps.stream(), suspension(group, stack.tag(Tags.SUSPEND)).stream())
        .toList();
  }

  @Override
  public List<Step> resize(Size size) {
    if (size.desired() > group.desiredCapacity()) {
      template
          .flatMap(GroupTemplate::imageId)
          .filter(id -> context.launchTemplates().image(call, id).isEmpty())
          .ifPresent(
              id -> {
                throw new NodepoolException(
                    NodepoolException.Code.BLOCKED,
                    "Group "
                        + name
                        + " cannot start machines, since its image "
                        + id
                        + " no longer exists; upgrade it first");
              });
    }
    return super.resize(size);
  }

  @Override
  public List<Step> remove(List<PoolNode> nodes, Size size) {
    Zones.warnIfUnevenWithout(call, group, name, nodes);
    return super.remove(nodes, size);
  }

  @Override
  public List<Step> surge(List<PoolNode> nodes) {
    List<Step> steps =
        new ArrayList<>(
            List.of(
                Step.of(
                    "Tag the group as surging",
                    run ->
                        context
                            .scalingGroups()
                            .tag(
                                run,
                                group.autoScalingGroupName(),
                                Map.of(SURGING, Long.toString(run.now().getEpochSecond()))))));
    steps.addAll(machines.surge(nodes));
    return steps;
  }

  @Override
  public List<Step> retire(List<PoolNode> nodes) {
    List<Step> steps = new ArrayList<>(machines.retire(nodes));
    if (!machines.detached().isEmpty() && nodes.containsAll(machines.detached())) {
      steps.add(endSurge());
    }
    return steps;
  }

  @Override
  public List<Step> update(UpdateOptions update) {
    GroupTemplate current = requireTemplate();
    KubeletFlags now =
        flags.orElseThrow(
            () ->
                refusal(
                    "has user data of a form that this library does not know, so other labels or"
                        + " taints need a new group"));
    List<Step> steps =
        new ArrayList<>(
            mirror(
                group.autoScalingGroupName(), tags, stack.tag(Tags.MIRRORED).isPresent(), update));
    if (update.changes(now.labels(), now.taints())) {
      KubeApi unused = context.api("change the labels and taints of running nodes");
      String userData =
          Checks.argument(
              () ->
                  new KubeletFlags(
                          update.applyToLabels(now.labels()), update.applyToTaints(now.taints()))
                      .into(current.userData()));
      TemplateDescription stamp = current.stamp();
      steps.add(
          current.change(
              call,
              "Give new nodes the labels and taints",
              new TemplateDescription(
                  stamp.minor(), stamp.image(), stamp.machine(), current.since()),
              RequestLaunchTemplateData.builder().userData(userData).build(),
              true));
      if (nodes().stream().anyMatch(node -> node.node().isEmpty() && node.failure().isEmpty())) {
        call.warn(
            "machines that are still starting will join without this update; repeat it once they"
                + " have");
      }
    }
    steps.addAll(updateNodes(update));
    return steps;
  }

  @Override
  public TemplateChange updateSpec(EksSpec spec) {
    GroupTemplate current = requireTemplate();
    SpecFingerprint wanted = new SpecFingerprint(spec);
    String made = stack.tag(Tags.SPEC).orElseThrow(this::madeByAnotherTool);
    if (!hasFixedPartsOf(wanted)) {
      throw wanted.needsNewGroup(name, made);
    }
    if (matches(spec)) {
      return unchanged();
    }
    boolean mixed = GroupTemplate.mixedPolicy(group).isPresent();
    List<String> types =
        mixed || spec.instanceSelector().isPresent()
            ? current.instanceTypes()
            : List.of(spec.instanceTypes().stream().findFirst().orElse(EksSpecRules.DEFAULT_TYPE));
    if (mixed) {
      ChangeRules.checkMixedTypes(name, types, spec);
    }
    return Checks.argument(
        () -> {
          EksControlPlane plane = context.controlPlane(call).requireServing();
          LaunchTemplateContent machine =
              new LaunchTemplateContent(
                  call,
                  context,
                  plane,
                  optionsWith(spec),
                  types,
                  summary.kubernetesVersion().orElse(plane.cluster().version()));
          List<Step> steps = new ArrayList<>(machine.prerequisites());
          RequestLaunchTemplateData data = machine.succeeding(current.version());
          steps.add(current.change(call, "Give new nodes the spec", machine.stamp(), data, false));
          return TemplateChange.of(steps, nodes())
              .withFields(TemplateFields.replacing(current.version(), data));
        });
  }

  @Override
  public TemplateChange upgrade(UpgradeOptions options) {
    groups.requireUnambiguous(name, context.nodegroups().find(call, name).isPresent());
    GroupTemplate current = requireTemplate();
    TemplateDescription stamp = current.identified(call);
    if (stamp.image().isEmpty()) {
      ChangeRules.checkUnknownImage(name, options);
      call.warn("group " + name + " keeps its image, whose successor is not known");
      return renewing(current, stamp, Optional.empty());
    }
    String was = stamp.minor().orElseThrow();
    String minor =
        Checks.argument(() -> options.kubernetesVersion().map(Image::minorOf).orElse(was));
    // A group with no nodes reports no version, so the engine could not check this.
    if (!options.allowDowngrade()
        && summary.kubernetesVersion().isEmpty()
        && KubernetesVersion.parse(minor).isOlderThan(KubernetesVersion.parse(was))) {
      throw new NodepoolException(
          NodepoolException.Code.BLOCKED,
          minor
              + " is below the group's "
              + was
              + "; only an upgrade with allowDowngrade goes back");
    }
    String image = stamp.image().get().latestId(call, context, minor);
    return renewing(
        current,
        new TemplateDescription(Optional.of(minor), stamp.image(), stamp.machine(), 0),
        Optional.of(image).filter(latest -> !current.imageId().equals(Optional.of(latest))));
  }

  /** Gives new nodes this image, if any, and the cluster's authority if that has been rotated. */
  private TemplateChange renewing(
      GroupTemplate current, TemplateDescription stamp, Optional<String> image) {
    Optional<String> userData = withRenewedAuthority(current.version());
    if (image.isEmpty() && userData.isEmpty()) {
      return unchanged();
    }
    String what =
        Stream.of(
                image.map(
                    id ->
                        "image %s (%s, Kubernetes %s)"
                            .formatted(
                                id, stamp.image().orElseThrow(), stamp.minor().orElseThrow())),
                userData.map(unused -> "the cluster's new certificate authority"))
            .flatMap(Optional::stream)
            .collect(joining(" and "));
    RequestLaunchTemplateData data =
        RequestLaunchTemplateData.builder()
            .imageId(image.orElse(null))
            .userData(userData.orElse(null))
            .build();
    TemplateDescription next =
        new TemplateDescription(stamp.minor(), stamp.image(), stamp.machine(), 0);
    return TemplateChange.of(
            List.of(current.change(call, "Give new nodes " + what, next, data, true)), nodes())
        .withFields(TemplateFields.overriding(current.version(), data));
  }

  @Override
  public List<Step> delete() {
    List<Step> ending = deletion(Optional.of(group));
    List<Step> detached = machines.retireInService(machines.detached());
    return machines
        .balancers()
        .leaveBefore(nodes(), Stream.concat(detached.stream(), ending.stream()).toList());
  }

  private TemplateChange unchanged() {
    return TemplateChange.of(List.of(), nodes().stream().filter(node -> !node.upToDate()).toList());
  }

  private Step endSurge() {
    return Step.of(
        "Remove the group's tag " + SURGING,
        run -> context.scalingGroups().untag(run, group.autoScalingGroupName(), List.of(SURGING)));
  }

  private GroupTemplate requireTemplate() {
    if (stack.hasFailed()) {
      throw context.stacks().failed(call, stack);
    }
    if (stack.isBusy()) {
      throw new NodepoolException(NodepoolException.Code.BUSY, "The " + stack);
    }
    return template.orElseThrow(
        () -> refusal("has no launch template, so this change needs a new group"));
  }
}
