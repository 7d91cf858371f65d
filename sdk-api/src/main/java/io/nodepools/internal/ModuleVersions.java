package io.nodepools.internal;

import java.lang.module.ModuleDescriptor;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Our jars use each other's internals, so they work together only at one version. */
public final class ModuleVersions {
  private ModuleVersions() {}

  /**
   * Warns if the entry point's jar has another version than sdk-api. A shaded jar gives both the
   * same version or none, and so no warning.
   */
  public static void check(String artifact, Class<?> entryPoint) {
    String theirs = versionOf(entryPoint);
    String ours = versionOf(ModuleVersions.class);
    if (theirs != null && ours != null && !theirs.equals(ours)) {
      LoggerFactory.getLogger(entryPoint)
          .warn(
              "{} {} is running with sdk-api {}. Give all io.nodepools jars one version, or a call"
                  + " may fail halfway",
              artifact,
              theirs,
              ours);
    }
  }

  /** The packages of a named module do not carry the manifest's version. */
  private static @Nullable String versionOf(Class<?> type) {
    ModuleDescriptor module = type.getModule().getDescriptor();
    return module == null
        ? type.getPackage().getImplementationVersion()
        : module.rawVersion().orElse(null);
  }
}
