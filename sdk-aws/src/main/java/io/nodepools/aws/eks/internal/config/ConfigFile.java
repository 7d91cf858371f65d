package io.nodepools.aws.eks.internal.config;

import io.nodepools.NodepoolOptions;
import io.nodepools.aws.eks.EksSpec;
import java.util.List;
import java.util.Optional;

/** What is read from a ClusterConfig. */
public record ConfigFile(
    String cluster, Optional<String> region, List<NodepoolOptions<EksSpec>> groups) {
  public ConfigFile {
    groups = List.copyOf(groups);
  }
}
