package io.nodepools.aws.internal;

import static java.util.stream.Collectors.toMap;

import io.nodepools.PoolNode;
import io.nodepools.spi.Call;
import java.util.Collections;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import software.amazon.awssdk.services.autoscaling.model.AutoScalingGroup;
import software.amazon.awssdk.services.autoscaling.model.Instance;

/** How Auto Scaling's AZRebalance process sees a group. It ends machines without a drain. */
public final class Zones {
  private Zones() {}

  /** The zone of each instance that counts, by its id; nothing if the group is never rebalanced. */
  public static Map<String, String> keptEven(AutoScalingGroup group) {
    boolean suspended =
        group.suspendedProcesses().stream()
            .anyMatch(process -> "AZRebalance".equals(process.processName()));
    if (suspended || group.availabilityZones().size() < 2) {
      return Map.of();
    }
    return group.instances().stream()
        .filter(
            instance ->
                instance.lifecycleStateAsString().matches("InService|Pending.*")
                    && instance.availabilityZone() != null)
        .collect(toMap(Instance::instanceId, Instance::availabilityZone));
  }

  /** Warns if Auto Scaling would move machines between zones once these are gone. */
  public static void warnIfUnevenWithout(
      Call call, AutoScalingGroup group, String pool, List<PoolNode> going) {
    Map<String, String> staying = new HashMap<>(keptEven(group));
    going.forEach(node -> staying.remove(node.id()));
    IntSummaryStatistics sizes =
        group.availabilityZones().stream()
            .mapToInt(zone -> Collections.frequency(staying.values(), zone))
            .summaryStatistics();
    if (!staying.isEmpty() && sizes.getMax() - sizes.getMin() > 1) {
      call.warn(
          "this leaves the zones of group "
              + pool
              + " uneven, so Auto Scaling may replace other machines without a drain; suspend its"
              + " AZRebalance process to prevent that");
    }
  }
}
