package io.nodepools.aws.kops;

import java.util.List;
import java.util.Optional;

/** What is wrong with a cluster, by kops's rules. Only this library implements it. */
public interface ClusterValidation {
  /** Everything that is wrong. */
  List<Failure> failures();

  /** Whether nothing is. */
  default boolean isValid() {
    return failures().isEmpty();
  }

  /** One thing that is wrong. */
  interface Failure {
    /**
     * kops's word for its kind: {@code dns}, {@code InstanceGroup}, {@code Machine}, {@code Node}
     * or {@code Pod}.
     */
    String type();

    /** The name of the thing; a pod's is {@code namespace/name}. */
    String name();

    /** What is wrong, in words. */
    String message();

    /** The instance group that it belongs to; nothing if it concerns the whole cluster. */
    Optional<String> instanceGroup();
  }
}
