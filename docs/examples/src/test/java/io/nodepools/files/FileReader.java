package io.nodepools.files;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolOptions;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.EksctlConfig;
import io.nodepools.aws.kops.InstanceGroup;
import io.nodepools.aws.kops.KopsManifest;
import io.nodepools.custom.ClusterSpec;
import io.nodepools.custom.Inventory;
import io.nodepools.custom.Machine;
import io.nodepools.kube.KubeCluster;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The four readers, each of which sums up what it has read in one line. */
enum FileReader {
  /** Several files may be named, as in KUBECONFIG. Connecting sends no request. */
  KUBECONFIG {
    @Override
    String read(String path) {
      try (KubeCluster cluster =
          KubeCluster.builder().environment(Map.of("KUBECONFIG", path)).build()) {
        return cluster.server().toString();
      }
    }
  },
  EKSCTL {
    @Override
    String read(String path) {
      List<NodepoolOptions<EksSpec>> groups = EksctlConfig.read(Path.of(path)).nodepools();
      NodepoolOptions<EksSpec> first = groups.get(0);
      return line(
          groups.size(),
          first.name(),
          first.size().min(),
          first.size().max(),
          first.spec().kubernetesVersion().orElse("-"),
          first.spec().privateNetworking(),
          new TreeMap<>(first.labels()),
          first.spec().tags());
    }
  },
  KOPS {
    @Override
    String read(String path) {
      KopsManifest manifest = KopsManifest.read(Path.of(path));
      InstanceGroup first = manifest.instanceGroups().get(0);
      return line(
          manifest.instanceGroups().size(),
          manifest
              .cluster()
              .map(cluster -> cluster.toYaml().strip().replaceAll("(?s).*\n", "").strip())
              .orElse("-"),
          first.toYaml().replaceAll("(?s).*\nspec:", "").replaceAll("\\s+", " ").strip());
    }
  },
  INVENTORY {
    @Override
    String read(String path) {
      Inventory inventory = Inventory.read(Path.of(path));
      ClusterSpec spec = inventory.toSpec();
      Machine first = inventory.workers().get(0);
      Map<String, Object> variables = new TreeMap<>(spec.variables().asMap());
      variables.putAll(first.variables().asMap());
      return line(
          inventory.machines().size(),
          first.name(),
          first.ssh().port(),
          spec.kubernetesVersion(),
          variables,
          inventory.warnings());
    }
  };

  abstract String read(String path);

  /** The summary, or the refusal with its code. */
  String outcome(String path) {
    try {
      return read(path);
    } catch (NodepoolException refusal) {
      return refusal.code() + ": " + refusal.getMessage();
    }
  }

  /** The code with which this reader refuses what a file says. */
  String refusal() {
    return this == KUBECONFIG ? "CONFIGURATION: " : "INVALID_ARGUMENT: ";
  }

  private static String line(Object... parts) {
    return Stream.of(parts).map(String::valueOf).collect(Collectors.joining(" | "));
  }
}
