package io.nodepools.aws.eks.internal;

import com.google.gson.JsonObject;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.NodeRepair;
import io.nodepools.aws.internal.RawReply;
import io.nodepools.aws.internal.SdkFeature;
import io.nodepools.internal.Json;
import io.nodepools.spi.Call;
import java.util.function.BiPredicate;
import java.util.regex.Pattern;
import software.amazon.awssdk.core.SdkPojo;
import software.amazon.awssdk.services.autoscaling.AutoScalingClient;
import software.amazon.awssdk.services.autoscaling.model.InstancesDistribution;
import software.amazon.awssdk.services.autoscaling.model.LaunchTemplateOverrides;
import software.amazon.awssdk.services.eks.EksClient;
import software.amazon.awssdk.services.eks.model.NodeRepairConfig;

/**
 * Refuses what an older AWS SDK cannot do. Such an SDK drops the fields that it does not know from
 * a reply, so a comparison would miss them and writing the structure back would erase them. With an
 * SDK that knows them, nothing here sends a request.
 */
public final class SdkLimits {
  /** The limits of the SDK that the application brings. */
  public static final SdkLimits ACTUAL = new SdkLimits(SdkFeature::hasField);

  private final BiPredicate<SdkPojo, String> hasField;

  public SdkLimits(BiPredicate<SdkPojo, String> hasField) {
    this.hasField = hasField;
  }

  boolean hasRepairLimits() {
    return hasField.test(NodeRepairConfig.builder(), "nodeRepairConfigOverrides");
  }

  public void checkSpec(EksSpec spec) {
    if (spec.nodeRepair().filter(SdkLimits::hasLimits).isPresent()) {
      repairLimits("A nodeRepair with maxUnhealthy, maxParallel or rules").require();
    }
  }

  /** Call this before comparing or replacing a managed group's repair configuration. */
  public void checkRepair(Call call, AwsConnection aws, String cluster, String group) {
    if (hasRepairLimits()) {
      return;
    }
    String reply =
        RawReply.read(
            call,
            "eks:DescribeNodegroup",
            recording ->
                aws.client(EksClient.class)
                    .describeNodegroup(
                        request ->
                            request
                                .clusterName(cluster)
                                .nodegroupName(group)
                                .overrideConfiguration(recording)));
    JsonObject limits = Json.at(Json.parseObject("reply", reply), "nodegroup", "nodeRepairConfig");
    limits.remove("enabled");
    if (!Json.withoutEmpty(limits).isEmpty()) {
      repairLimits("Group " + group + " has repair limits or rules, so a spec that sets nodeRepair")
          .require();
    }
  }

  /** Call this before writing an Auto Scaling group's mixed instances policy back. */
  public void checkMixedPolicy(Call call, AwsConnection aws, String group) {
    checkMixedPolicy(call, aws, group, LaunchTemplateOverrides.builder(), "ImageId", "2.39.2");
    checkMixedPolicy(
        call, aws, group, InstancesDistribution.builder(), "DistributionSegments", "2.57.8");
  }

  private void checkMixedPolicy(
      Call call, AwsConnection aws, String group, SdkPojo part, String field, String since) {
    if (hasField.test(part, field)) {
      return;
    }
    String reply =
        RawReply.read(
            call,
            "autoscaling:DescribeAutoScalingGroups",
            recording ->
                aws.client(AutoScalingClient.class)
                    .describeAutoScalingGroups(
                        request ->
                            request.autoScalingGroupNames(group).overrideConfiguration(recording)));
    // Instances have an ImageId too, and an empty element sets nothing.
    Pattern isSet =
        Pattern.compile(
            "(?s)<MixedInstancesPolicy>.*<" + field + ">\\s*+(?!</).*</MixedInstancesPolicy>");
    if (isSet.matcher(reply).find()) {
      String feature =
          "Auto Scaling group %s has %s in its mixed instances policy, so changing its launch"
              + " template";
      new SdkFeature(feature.formatted(group, field), "autoscaling", since, false).require();
    }
  }

  private SdkFeature repairLimits(String use) {
    return new SdkFeature(use, "eks", "2.34.5", hasRepairLimits());
  }

  private static boolean hasLimits(NodeRepair repair) {
    return !repair.equals(NodeRepair.builder().enabled(repair.enabled()).build());
  }
}
