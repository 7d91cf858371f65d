package io.nodepools.aws.kops.internal.cloud;

import io.nodepools.Blocker;
import io.nodepools.aws.kops.ClusterValidation;
import java.util.Optional;

/** A failure of validation, with the node that it is on where that is known. */
record Finding(
    String type, String name, String message, Optional<String> instanceGroup, Optional<String> node)
    implements ClusterValidation.Failure {
  Blocker toBlocker() {
    Blocker.Builder blocker = Blocker.builder(Blocker.Kind.UNHEALTHY, message);
    node.ifPresent(blocker::node);
    return (type.equals("Pod") ? blocker.pod(name) : blocker).build();
  }

  @Override
  public String toString() {
    return type + " " + name + ": " + message;
  }
}
