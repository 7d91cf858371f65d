package io.nodepools.aws.eks.internal;

import io.nodepools.aws.eks.NodeRepair;
import software.amazon.awssdk.services.eks.model.NodeRepairConfig;
import software.amazon.awssdk.services.eks.model.NodeRepairConfigOverrides;

/**
 * Converts the limits and rules of node repair. This is the only class that uses members which the
 * oldest supported AWS SDK lacks, so ask {@link SdkLimits#hasRepairLimits} first.
 */
final class RepairLimits {
  private RepairLimits() {}

  static void write(NodeRepair repair, NodeRepairConfig.Builder config) {
    ManagedFields.set(
        repair.maxUnhealthy(),
        config::maxUnhealthyNodeThresholdCount,
        config::maxUnhealthyNodeThresholdPercentage);
    ManagedFields.set(
        repair.maxParallel(),
        config::maxParallelNodesRepairedCount,
        config::maxParallelNodesRepairedPercentage);
    if (!repair.rules().isEmpty()) {
      config.nodeRepairConfigOverrides(
          repair.rules().stream()
              .map(
                  rule ->
                      NodeRepairConfigOverrides.builder()
                          .nodeMonitoringCondition(rule.condition())
                          .nodeUnhealthyReason(rule.reason())
                          .minRepairWaitTimeMins(rule.waitMinutes())
                          .repairAction(ManagedFields.repairAction(rule))
                          .build())
              .toList());
    }
  }

  static void read(NodeRepairConfig config, NodeRepair.Builder repair) {
    ManagedFields.amount(
            config.maxUnhealthyNodeThresholdCount(), config.maxUnhealthyNodeThresholdPercentage())
        .ifPresent(repair::maxUnhealthy);
    ManagedFields.amount(
            config.maxParallelNodesRepairedCount(), config.maxParallelNodesRepairedPercentage())
        .ifPresent(repair::maxParallel);
    config
        .nodeRepairConfigOverrides()
        .forEach(
            rule ->
                repair.addRule(
                    NodeRepair.Rule.of(
                        rule.nodeMonitoringCondition(),
                        rule.nodeUnhealthyReason(),
                        rule.minRepairWaitTimeMins(),
                        rule.repairActionAsString())));
  }
}
