package io.nodepools.aws.internal;

import io.nodepools.NodepoolException;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.Properties;
import org.semver4j.Semver;
import software.amazon.awssdk.core.SdkPojo;

/**
 * Something that the oldest supported AWS SDK lacks. The application chooses the SDK's version, and
 * may choose another for each artifact.
 *
 * @param since a version of the artifact that has the feature
 */
public record SdkFeature(String name, String artifact, String since, boolean isAvailable) {
  /** Asks the model itself, since a repackaged jar may not say which version it is. */
  public static boolean hasField(SdkPojo model, String field) {
    return model.sdkFields().stream().anyMatch(known -> known.memberName().equals(field));
  }

  /**
   * What to add to a report of missing credentials, since an older SDK passes over such a profile
   * in silence.
   */
  public static String loginHint() {
    String since = "2.39.0";
    boolean isOlder =
        versionOf("auth").map(Semver::parse).filter(found -> found.isLowerThan(since)).isPresent();
    return isOlder
        ? ". " + new SdkFeature("A profile of aws login", "auth", since, false).requirement()
        : "";
  }

  public void require() {
    if (!isAvailable) {
      throw new NodepoolException(NodepoolException.Code.UNSUPPORTED, requirement());
    }
  }

  private String requirement() {
    return "%s needs AWS SDK %s or later, but software.amazon.awssdk:%s is %s"
        .formatted(name, since, artifact, versionOf(artifact).orElse("older"));
  }

  /** The SDK's own constants are of no use, because the compiler copies their values. */
  private static Optional<String> versionOf(String artifact) {
    String path = "META-INF/maven/software.amazon.awssdk/" + artifact + "/pom.properties";
    try (InputStream file = SdkPojo.class.getClassLoader().getResourceAsStream(path)) {
      Properties properties = new Properties();
      if (file != null) {
        properties.load(file);
      }
      return Optional.ofNullable(properties.getProperty("version"));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
