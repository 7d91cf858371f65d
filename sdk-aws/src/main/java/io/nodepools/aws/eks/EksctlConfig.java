package io.nodepools.aws.eks;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolOptions;
import io.nodepools.aws.eks.internal.config.ConfigFile;
import io.nodepools.aws.eks.internal.config.ConfigReader;
import io.nodepools.aws.eks.internal.config.ConfigWriter;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * The node groups of an eksctl {@code ClusterConfig} file. The rest of the file is about the
 * cluster, and is not read.
 */
public final class EksctlConfig {
  private final ConfigFile file;

  EksctlConfig(ConfigFile file) {
    this.file = file;
  }

  /**
   * Reads a YAML or JSON file, without any request.
   *
   * @throws NodepoolException with {@code INVALID_ARGUMENT}, naming the file, the line and the
   *     cause; with {@code CONFIGURATION} if the file cannot be read
   */
  public static EksctlConfig read(Path file) {
    try {
      return new EksctlConfig(ConfigReader.read(file));
    } catch (IOException e) {
      throw new NodepoolException(
          NodepoolException.Code.CONFIGURATION, "Cannot read " + file + ": " + e, e);
    } catch (IllegalArgumentException e) {
      throw new NodepoolException(NodepoolException.Code.INVALID_ARGUMENT, Text.messageOf(e), e);
    }
  }

  /** The cluster's name. */
  public String clusterName() {
    return file.cluster();
  }

  /** The cluster's region. */
  public Optional<String> region() {
    return file.region();
  }

  /** The groups, self-managed ones first, with eksctl's default sizes. */
  public List<NodepoolOptions<EksSpec>> nodepools() {
    return file.groups();
  }

  /** The paths of the keys that this library cannot honour. Create refuses a group that has one. */
  public List<String> unsupportedKeys() {
    return nodepools().stream()
        .flatMap(group -> group.spec().unsupportedKeys().stream())
        .distinct()
        .toList();
  }

  /**
   * Writes the groups in eksctl's format.
   *
   * @throws NodepoolException with {@code INVALID_ARGUMENT} if that would drop an unsupported key
   */
  public String toYaml() {
    return Checks.argument(() -> ConfigWriter.write(file));
  }

  @Override
  public String toString() {
    return "EksctlConfig "
        + clusterName()
        + " "
        + nodepools().stream().map(NodepoolOptions::name).toList();
  }
}
