package io.nodepools.aws.eks.standin;

import static java.util.stream.Collectors.joining;

import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.AwsFront.Reply;
import io.nodepools.aws.testing.AwsFront.Request;
import io.nodepools.aws.testing.Moto;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import software.amazon.awssdk.services.autoscaling.AutoScalingClient;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingInstanceDetails;
import software.amazon.awssdk.services.autoscaling.model.LaunchTemplateSpecification;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.ec2.model.ResponseLaunchTemplateData;

/**
 * What moto lacks of Auto Scaling and launch templates: the bounds of a group, the replacement of a
 * detached instance, the version that each instance was started from, and a new version's
 * inheritance from its source.
 */
final class ScalingRules implements AwsFront.StandIn {
  private static final Pattern INSTANCE = Pattern.compile("(?s)<InstanceId>(i-\\w+)</InstanceId>");

  private final AutoScalingClient direct = Moto.shared().direct().client(AutoScalingClient.class);
  private final Map<String, String> startedFrom = new ConcurrentHashMap<>();

  /**
   * moto cannot start an instance from a later version that has user data, so that is kept here.
   */
  private final Map<String, String> laterUserData = new ConcurrentHashMap<>();

  static LaunchTemplateSpecification templateOf(AutoScalingGroup group) {
    return group.launchTemplate() != null
        ? group.launchTemplate()
        : group.mixedInstancesPolicy().launchTemplate().launchTemplateSpecification();
  }

  AutoScalingGroup group(String name) {
    return direct
        .describeAutoScalingGroups(request -> request.autoScalingGroupNames(name))
        .autoScalingGroups()
        .get(0);
  }

  /** Notes the version from which an instance has just been started. */
  void started(String instance, String version) {
    startedFrom.putIfAbsent(instance, version);
  }

  @Override
  public Reply answer(Request request, Function<Request, Reply> next) {
    Map<String, String> form = request.form();
    return Refusal.answering(
        request,
        () ->
            switch (request.action()) {
              case "autoscaling:UpdateAutoScalingGroup" -> {
                AutoScalingGroup group = group(form.get("AutoScalingGroupName"));
                int min =
                    Integer.parseInt(form.getOrDefault("MinSize", group.minSize().toString()));
                int max =
                    Integer.parseInt(form.getOrDefault("MaxSize", group.maxSize().toString()));
                int desired =
                    Integer.parseInt(form.getOrDefault("DesiredCapacity", Integer.toString(min)));
                Refusal.unless(
                    min <= desired && desired <= max,
                    "ValidationError",
                    "Desired capacity must be between the min size and the max size");
                yield next.apply(request);
              }
              case "autoscaling:TerminateInstanceInAutoScalingGroup" -> {
                List<AutoScalingInstanceDetails> found =
                    direct
                        .describeAutoScalingInstances(
                            query -> query.instanceIds(form.get("InstanceId")))
                        .autoScalingInstances();
                Refusal.unless(!found.isEmpty(), "ValidationError", "Instance Id not found");
                AutoScalingGroup group = group(found.get(0).autoScalingGroupName());
                Refusal.unless(
                    !form.get("ShouldDecrementDesiredCapacity").equals("true")
                        || group.desiredCapacity() > group.minSize(),
                    "ValidationError",
                    "Terminating instance without replacement will violate group's min size"
                        + " constraint");
                yield next.apply(request);
              }
              case "autoscaling:DetachInstances" -> {
                Reply reply = next.apply(request);
                String name = form.get("AutoScalingGroupName");
                direct.setDesiredCapacity(
                    replace ->
                        replace
                            .autoScalingGroupName(name)
                            .desiredCapacity(group(name).desiredCapacity()));
                yield reply;
              }
              case "autoscaling:DescribeAutoScalingGroups" -> withVersions(next.apply(request));
              case "ec2:CreateLaunchTemplateVersion" -> {
                Map<String, String> merged =
                    form.containsKey("SourceVersion") ? inheriting(form) : form;
                String userData = merged.remove("LaunchTemplateData.UserData");
                Reply reply = next.apply(request.withForm(merged));
                Optional.ofNullable(userData)
                    .ifPresent(given -> laterUserData.put(versionIn(reply), given));
                yield reply;
              }
              case "ec2:DescribeLaunchTemplateVersions" -> {
                Reply reply = next.apply(request);
                String userData = laterUserData.get(versionIn(reply));
                yield userData == null
                    ? reply
                    : Reply.of(
                        200,
                        reply
                            .text()
                            .replace(
                                "<launchTemplateData>",
                                "<launchTemplateData><userData>" + userData + "</userData>"));
              }
              default -> next.apply(request);
            });
  }

  private Reply withVersions(Reply reply) {
    String xml =
        Pattern.compile("(?s)<Instances>.*?</Instances>")
            .matcher(reply.text())
            .replaceAll(
                instances ->
                    Matcher.quoteReplacement(
                        Pattern.compile("(?s)<member>.*?</member>")
                            .matcher(instances.group())
                            .replaceAll(
                                member -> {
                                  Matcher id = INSTANCE.matcher(member.group());
                                  String version = id.find() ? startedFrom.get(id.group(1)) : null;
                                  return Matcher.quoteReplacement(
                                      version == null
                                          ? member.group()
                                          : member
                                              .group()
                                              .replaceFirst(
                                                  "<Version>\\w+</Version>",
                                                  "<Version>" + version + "</Version>"));
                                })));
    // moto gives an empty policy to each group that a stack made without one.
    return Reply.of(
        reply.status(),
        xml.replaceAll("<MixedInstancesPolicy(/>| />|></MixedInstancesPolicy>)", ""));
  }

  String userData(String template, String version) {
    return Optional.ofNullable(laterUserData.get(template + "/" + version))
        .orElseGet(() -> data(template, version).userData());
  }

  private static String versionIn(Reply reply) {
    return Stream.of("launchTemplateId", "versionNumber")
        .map(tag -> reply.text().replaceAll("(?s).*<" + tag + ">([^<]*)<.*", "$1"))
        .collect(joining("/"));
  }

  private static ResponseLaunchTemplateData data(String template, String version) {
    return Moto.shared()
        .direct()
        .client(Ec2Client.class)
        .describeLaunchTemplateVersions(
            request -> request.launchTemplateId(template).versions(version))
        .launchTemplateVersions()
        .get(0)
        .launchTemplateData();
  }

  private Map<String, String> inheriting(Map<String, String> form) {
    ResponseLaunchTemplateData source =
        data(form.get("LaunchTemplateId"), form.get("SourceVersion"));
    Map<String, String> merged = new LinkedHashMap<>(form);
    merged.putIfAbsent("LaunchTemplateData.ImageId", source.imageId());
    merged.putIfAbsent("LaunchTemplateData.InstanceType", source.instanceTypeAsString());
    merged.putIfAbsent(
        "LaunchTemplateData.UserData",
        userData(form.get("LaunchTemplateId"), form.get("SourceVersion")));
    merged.values().removeIf(Objects::isNull);
    return merged;
  }
}
