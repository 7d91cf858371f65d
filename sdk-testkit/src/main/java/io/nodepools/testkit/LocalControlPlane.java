package io.nodepools.testkit;

import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.internal.ControlPlaneProcesses;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * A real etcd, kube-apiserver, controller-manager and scheduler on free loopback ports, without
 * Docker, on Linux or macOS. It has no nodes of its own. The programs end, and their files go, when
 * it is closed or when this JVM dies, even by SIGKILL.
 *
 * <pre>{@code
 * try (LocalControlPlane plane = LocalControlPlane.start();
 *     KubeCluster cluster = plane.connect()) {
 *   System.out.println(plane.kubectl("get", "namespaces"));
 * }
 * }</pre>
 *
 * <p>They are installed from conda-forge with micromamba, mamba or conda, whichever is on the
 * {@code PATH}, into {@code .tools} in the working directory, or the directory that the system
 * property {@code nodepools.tools} names.
 */
public final class LocalControlPlane implements AutoCloseable {
  private final ControlPlaneProcesses plane;

  private LocalControlPlane(Builder options) throws IOException {
    plane =
        new ControlPlaneProcesses(
            options.audit,
            List.of(),
            options.controllers ? Optional.of(options.controllerManagerFlags) : Optional.empty());
  }

  /** Starts all four programs, and returns once they work. */
  public static LocalControlPlane start() {
    return builder().start();
  }

  /** Starts the settings of a control plane. */
  public static Builder builder() {
    return new Builder();
  }

  /** An administrator's kubeconfig. */
  public Path kubeconfig() {
    return plane.files().adminKubeconfig();
  }

  /** Writes the kubeconfig of a user who has a client certificate, and no rights until granted. */
  public Path kubeconfigFor(String user) {
    Checks.dnsLabel("user", user, 63);
    return plane.files().userKubeconfig(user);
  }

  /** Opens a connection as the administrator, for the caller to close. */
  public KubeCluster connect() {
    return plane.connect();
  }

  /** Runs kubectl as the administrator and returns what it printed; throws if it fails. */
  public String kubectl(String... arguments) {
    return plane.kubectl(arguments);
  }

  /**
   * Runs a program such as Helm, with {@code KUBECONFIG} set to the administrator's and a home
   * directory of its own. Returns what it printed; throws if it fails.
   */
  public String run(Path program, String... arguments) {
    return plane.run(program, arguments);
  }

  /**
   * The audit log, one JSON event a line. It exists only if {@link Builder#auditLog} was called.
   */
  public Path auditLog() {
    return plane.files().auditLog();
  }

  /** Kills the API server. Its data stays in etcd. */
  public void stopApiServer() {
    plane.stopApiServer();
  }

  /** Starts a stopped API server on the same port, and returns once it works. */
  public void startApiServer() {
    plane.startApiServer();
  }

  /** Ends the programs and deletes their files. */
  @Override
  public void close() {
    plane.close();
  }

  /** The settings of a {@link LocalControlPlane}. */
  public static final class Builder {
    private final List<String> controllerManagerFlags = new ArrayList<>();
    private boolean controllers = true;
    private boolean audit;

    private Builder() {}

    /** Starts etcd and the API server alone. */
    public Builder withoutControllers() {
      controllers = false;
      return this;
    }

    /** Records every request, except those of the control plane's own programs. */
    public Builder auditLog() {
      audit = true;
      return this;
    }

    /** Adds a flag for the controller-manager, such as {@code --node-monitor-grace-period=10s}. */
    public Builder addControllerManagerFlag(String flag) {
      controllerManagerFlags.add(flag);
      return this;
    }

    /** Starts the control plane, and returns once it works. */
    public LocalControlPlane start() {
      ModuleVersions.check("sdk-testkit", LocalControlPlane.class);
      try {
        return new LocalControlPlane(this);
      } catch (IOException e) {
        throw new UncheckedIOException("Could not start the control plane", e);
      }
    }
  }
}
