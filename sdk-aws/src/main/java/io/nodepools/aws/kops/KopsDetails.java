package io.nodepools.aws.kops;

import io.nodepools.Summary;
import java.util.Optional;

/** What {@link Summary#details} gives for a kops pool. Only this library implements it. */
public interface KopsDetails {
  /** The stored instance group. Start a new spec from its own, so that no field is lost. */
  InstanceGroup instanceGroup();

  /** The name of its Auto Scaling group, if it has one. */
  Optional<String> autoScalingGroup();
}
