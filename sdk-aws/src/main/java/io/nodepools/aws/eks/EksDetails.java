package io.nodepools.aws.eks;

import io.nodepools.AMIReleaseVersion;
import io.nodepools.internal.ValueStyle;
import java.util.List;
import java.util.Optional;
import org.immutables.value.Value;

/** What AWS says of a node group, from {@code summary.details(EksDetails.class)}. */
@Value.Immutable
@ValueStyle
public abstract class EksDetails {
  EksDetails() {}

  /** Starts details; for tests of code that takes them. */
  public static Builder builder() {
    return ImmutableEksDetails.builder();
  }

  /** The cluster's name. */
  public abstract String clusterName();

  /** Who runs the group. */
  public abstract EksSpec.Kind kind();

  /** A managed group's status, such as {@code ACTIVE}, or else the stack's. */
  public abstract String status();

  /** The group's CloudFormation stack. */
  public abstract Optional<String> stackName();

  /** The image's id, or the AMI type of a managed group whose image EKS picks. */
  public abstract Optional<String> image();

  /** A managed group's release, if it is of a known form. */
  public abstract Optional<AMIReleaseVersion> releaseVersion();

  /** The nodes' role. */
  public abstract Optional<String> roleArn();

  /** The names of the group's Auto Scaling groups. */
  public abstract List<String> autoScalingGroups();

  /**
   * A managed group's spec as EKS reports it, whoever made the group. Start from it to change the
   * update configuration with {@code updateSpec}.
   */
  public abstract Optional<EksSpec> spec();

  /** Builds {@link EksDetails}. */
  public interface Builder {
    Builder clusterName(String name);

    Builder kind(EksSpec.Kind kind);

    Builder status(String status);

    Builder stackName(String name);

    Builder stackName(Optional<String> name);

    Builder image(String image);

    Builder image(Optional<String> image);

    Builder releaseVersion(AMIReleaseVersion release);

    Builder releaseVersion(Optional<? extends AMIReleaseVersion> release);

    Builder roleArn(String arn);

    Builder roleArn(Optional<String> arn);

    Builder autoScalingGroups(Iterable<String> names);

    Builder spec(EksSpec spec);

    EksDetails build();
  }
}
