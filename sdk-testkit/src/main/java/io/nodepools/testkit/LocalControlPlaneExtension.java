package io.nodepools.testkit;

import io.nodepools.internal.Text;
import io.nodepools.testkit.internal.LocalTools;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.slf4j.LoggerFactory;

/**
 * Runs a {@link LocalControlPlane} for a test class, and offers it as a parameter. Use it with
 * {@code @ExtendWith}, or in a static {@code @RegisterExtension} field.
 *
 * <p>Where its programs cannot be installed the class is skipped, saying what is missing. With the
 * environment variable {@code CI=true} it fails instead.
 */
public final class LocalControlPlaneExtension
    implements BeforeAllCallback, AfterAllCallback, ParameterResolver {
  private final LocalControlPlane.Builder settings;
  private @Nullable LocalControlPlane running;
  private @Nullable String startedFor;

  /** Creates the extension with the default settings. */
  public LocalControlPlaneExtension() {
    this(LocalControlPlane.builder());
  }

  /** Creates the extension with these settings. */
  public LocalControlPlaneExtension(LocalControlPlane.Builder settings) {
    this.settings = settings;
  }

  /** The running control plane. */
  public LocalControlPlane get() {
    if (running == null) {
      throw new IllegalStateException(
          "The control plane is not running; register the extension in a static field");
    }
    return running;
  }

  @Override
  public void beforeAll(ExtensionContext context) {
    if (running != null) {
      // A nested class shares that of the class around it.
      return;
    }
    try {
      running = settings.start();
      startedFor = context.getUniqueId();
    } catch (LocalTools.MissingInstallerException e) {
      if ("true".equals(System.getenv("CI"))) {
        throw e;
      }
      LoggerFactory.getLogger(LocalControlPlaneExtension.class)
          .warn("Skipping {}. {}", context.getDisplayName(), e.getMessage());
      Assumptions.abort(Text.messageOf(e));
    }
  }

  @Override
  public void afterAll(ExtensionContext context) {
    if (running != null && context.getUniqueId().equals(startedFor)) {
      running.close();
      running = null;
    }
  }

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == LocalControlPlane.class;
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    return get();
  }
}
