package io.nodepools.testkit;

import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.jupiter.api.extension.TestExecutionExceptionHandler;

/**
 * Gives each test a fresh {@link FakeCluster} as a parameter, the same one to its set-up and
 * tear-down methods. When the test fails, the cluster's latest writes are added to the failure.
 */
public final class FakeClusterExtension
    implements ParameterResolver, TestExecutionExceptionHandler {
  private static final ExtensionContext.Namespace STORE =
      ExtensionContext.Namespace.create(FakeClusterExtension.class);
  private static final int WRITES_SHOWN = 40;

  /** Creates the extension; {@code @ExtendWith} does so itself. */
  public FakeClusterExtension() {}

  @Override
  public boolean supportsParameter(ParameterContext parameter, ExtensionContext context) {
    return parameter.getParameter().getType() == FakeCluster.class
        && context.getTestMethod().isPresent();
  }

  @Override
  public Object resolveParameter(ParameterContext parameter, ExtensionContext context) {
    FakeCluster cluster = context.getStore(STORE).get(FakeCluster.class, FakeCluster.class);
    if (cluster == null) {
      cluster = FakeCluster.create();
      context.getStore(STORE).put(FakeCluster.class, cluster);
    }
    return cluster;
  }

  @Override
  public void handleTestExecutionException(ExtensionContext context, Throwable failure)
      throws Throwable {
    FakeCluster cluster = context.getStore(STORE).get(FakeCluster.class, FakeCluster.class);
    if (cluster != null) {
      List<Write> writes =
          cluster.history().stream().filter(write -> write.kind() != Write.Kind.LOCK).toList();
      Throwable note =
          new Throwable(
              "The fake's latest writes: "
                  + writes.subList(Math.max(0, writes.size() - WRITES_SHOWN), writes.size()));
      note.setStackTrace(new StackTraceElement[0]);
      failure.addSuppressed(note);
    }
    throw failure;
  }
}
