package io.nodepools.aws.eks.internal.pool;

import static java.util.Objects.requireNonNullElse;

import io.nodepools.aws.eks.internal.EksContext;
import io.nodepools.aws.eks.internal.Image;
import io.nodepools.aws.eks.internal.SdkLimits;
import io.nodepools.aws.eks.internal.TemplateDescription;
import io.nodepools.aws.internal.Aws;
import io.nodepools.spi.Call;
import io.nodepools.spi.Step;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import software.amazon.awssdk.services.autoscaling.AutoScalingClient;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.autoscaling.model.Instance;
import software.amazon.awssdk.services.autoscaling.model.LaunchTemplateSpecification;
import software.amazon.awssdk.services.autoscaling.model.MixedInstancesPolicy;
import software.amazon.awssdk.services.ec2.model.LaunchTemplateVersion;
import software.amazon.awssdk.services.ec2.model.RequestLaunchTemplateData;

/** The launch template version from which a self-managed group starts machines. */
record GroupTemplate(
    EksContext context,
    AutoScalingGroup group,
    LaunchTemplateVersion version,
    TemplateDescription stamp) {
  /** Nothing for a group so old that it has a launch configuration, or whose template is gone. */
  static Optional<GroupTemplate> of(GroupReader groups, AutoScalingGroup group) {
    return mixedPolicy(group)
        .map(mixed -> mixed.launchTemplate().launchTemplateSpecification())
        .or(() -> Optional.ofNullable(group.launchTemplate()))
        .filter(named -> named.launchTemplateId() != null)
        .flatMap(
            named ->
                groups.template(
                    named.launchTemplateId(), requireNonNullElse(named.version(), "$Default")))
        .map(
            version ->
                new GroupTemplate(
                    groups.context(),
                    group,
                    version,
                    TemplateDescription.parse(version.versionDescription())));
  }

  static Optional<MixedInstancesPolicy> mixedPolicy(AutoScalingGroup group) {
    return Optional.ofNullable(group.mixedInstancesPolicy())
        .filter(policy -> policy.launchTemplate() != null);
  }

  List<String> instanceTypes() {
    List<String> mixed =
        mixedPolicy(group).stream()
            .flatMap(policy -> policy.launchTemplate().overrides().stream())
            .flatMap(override -> Stream.ofNullable(override.instanceType()))
            .toList();
    return mixed.isEmpty()
        ? Stream.ofNullable(version.launchTemplateData().instanceTypeAsString()).toList()
        : mixed;
  }

  Optional<String> imageId() {
    return Optional.ofNullable(version.launchTemplateData().imageId());
  }

  String userData() {
    return requireNonNullElse(version.launchTemplateData().userData(), "");
  }

  /** The first version whose instances are up to date. */
  long since() {
    return stamp.since() > 0 ? stamp.since() : version.versionNumber();
  }

  boolean isCurrent(Instance instance) {
    LaunchTemplateSpecification used = instance.launchTemplate();
    if (used == null || !version.launchTemplateId().equals(used.launchTemplateId())) {
      return false;
    }
    long number =
        used.version().matches("[0-9]{1,18}")
            ? Long.parseLong(used.version())
            : version.versionNumber();
    return number >= since() && number <= version.versionNumber();
  }

  /**
   * Returns the step that has the group start machines from a new version. It goes past
   * CloudFormation, which would put back the template's size and replace machines undrained.
   */
  Step change(
      Call planning,
      String description,
      TemplateDescription next,
      RequestLaunchTemplateData data,
      boolean inherits) {
    if (mixedPolicy(group).isPresent()) {
      SdkLimits.ACTUAL.checkMixedPolicy(planning, context.aws(), group.autoScalingGroupName());
    }
    return Step.of(
        description,
        call -> {
          long number =
              context
                  .launchTemplates()
                  .addVersion(
                      call,
                      version.launchTemplateId(),
                      inherits ? OptionalLong.of(version.versionNumber()) : OptionalLong.empty(),
                      next,
                      data);
          LaunchTemplateSpecification named =
              LaunchTemplateSpecification.builder()
                  .launchTemplateId(version.launchTemplateId())
                  .version(Long.toString(number))
                  .build();
          MixedInstancesPolicy mixed = mixedPolicy(group).orElse(null);
          Aws.write(
              call,
              "autoscaling:UpdateAutoScalingGroup",
              () ->
                  context
                      .aws()
                      .client(AutoScalingClient.class)
                      .updateAutoScalingGroup(
                          request -> {
                            request.autoScalingGroupName(group.autoScalingGroupName());
                            if (mixed == null) {
                              request.launchTemplate(named);
                            } else {
                              request.mixedInstancesPolicy(
                                  mixed.toBuilder()
                                      .launchTemplate(
                                          mixed.launchTemplate().toBuilder()
                                              .launchTemplateSpecification(named)
                                              .build())
                                      .build());
                            }
                          }));
        });
  }

  /**
   * The stamp, with the image and its version worked out from the image's name if another tool
   * chose it.
   */
  TemplateDescription identified(Call call) {
    if (stamp.image().isPresent() || !stamp.machine().isEmpty()) {
      return stamp;
    }
    // Anybody can give an image such a name, and a custom one must not be swapped for AWS's.
    String name =
        imageId()
            .flatMap(id -> context.launchTemplates().image(call, id))
            .filter(image -> "amazon".equals(image.imageOwnerAlias()))
            .map(image -> image.name())
            .orElse("");
    Matcher minor = Pattern.compile("[-_](1\\.[0-9]{1,3})[-/]").matcher(name);
    return minor.find()
        ? new TemplateDescription(
            Optional.of(minor.group(1)),
            Image.find(image -> image.isNamed(name, minor.group(1))),
            "",
            stamp.since())
        : stamp;
  }
}
