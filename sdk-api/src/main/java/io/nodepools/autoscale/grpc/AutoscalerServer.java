package io.nodepools.autoscale.grpc;

import static java.util.Objects.requireNonNull;

import io.nodepools.NodepoolException;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.internal.Checks;
import io.nodepools.internal.autoscale.grpc.GrpcListener;
import io.nodepools.internal.autoscale.grpc.TlsFiles;
import io.nodepools.internal.autoscale.served.ServedGroups;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Serves a {@link CloudProvider} to the cluster autoscaler's {@code externalgrpc} provider.
 *
 * <pre>{@code
 * try (AutoscalerServer server =
 *     AutoscalerServer.builder(CloudProvider.discover(pools)).plaintextOnLoopback(8086).start()) {
 *   Thread.currentThread().join();
 * }
 * }</pre>
 *
 * <p>Reads are answered from memory, and no call waits more than 3 seconds for the provider. A
 * change that takes longer goes on after its answer. Deletions that the provider has {@linkplain
 * io.nodepools.autoscale.NodeGroup#requestDeletion recorded} are finished by the next server if
 * this one stops.
 *
 * <p>It needs jars that this library does not bring: {@code io.grpc:grpc-netty-shaded}, {@code
 * io.grpc:grpc-stub} and {@code com.google.protobuf:protobuf-java}.
 */
public final class AutoscalerServer implements AutoCloseable {
  private final GrpcListener listener;

  private AutoscalerServer(GrpcListener listener) {
    this.listener = listener;
  }

  /** Starts the settings of a server for this provider, which the server refreshes. */
  public static Builder builder(CloudProvider provider) {
    return new Builder(requireNonNull(provider, "provider"));
  }

  /** The port that it listens on, which the system has chosen if 0 was asked for. */
  public int port() {
    return listener.port();
  }

  /**
   * Stops listening, interrupts the changes that are under way, and waits up to 30 seconds for them
   * to end. The provider stays usable.
   */
  @Override
  public void close() {
    listener.close();
  }

  /** The settings of a server. It needs {@link #mutualTls} or {@link #plaintextOnLoopback}. */
  public static final class Builder {
    /** Each jar, and a class of it. */
    private static final List<Map.Entry<String, String>> JARS =
        List.of(
            Map.entry(
                "io.grpc:grpc-netty-shaded", "io.grpc.netty.shaded.io.grpc.netty.GrpcSslContexts"),
            Map.entry("io.grpc:grpc-stub", "io.grpc.stub.ServerCalls"),
            Map.entry("com.google.protobuf:protobuf-java", "com.google.protobuf.MessageLite"));

    private final CloudProvider provider;
    private Optional<InetSocketAddress> tlsAddress = Optional.empty();
    private Optional<TlsFiles> tls = Optional.empty();
    private Optional<Integer> plaintextPort = Optional.empty();
    private Optional<String> gpuLabel = Optional.empty();

    private Builder(CloudProvider provider) {
      this.provider = provider;
    }

    /**
     * Listens on this address, for clients with a certificate from one authority. The files are
     * PEM, and are read again for each new connection, so that they can be renewed in place.
     *
     * @param certificate the server's certificate, followed by any intermediate ones
     * @param key its private key, unencrypted
     * @param clientAuthority the authorities to trust. <b>Whoever has a certificate from one of
     *     them can delete nodes.</b>
     */
    public Builder mutualTls(
        InetSocketAddress address, Path certificate, Path key, Path clientAuthority) {
      tlsAddress = Optional.of(requireNonNull(address, "address"));
      tls =
          Optional.of(
              new TlsFiles(
                  requireNonNull(certificate, "certificate"),
                  requireNonNull(key, "key"),
                  requireNonNull(clientAuthority, "clientAuthority")));
      return this;
    }

    /**
     * Listens on the loopback address without TLS; port 0 takes any free one. <b>Every process that
     * shares this host's or pod's network can then delete nodes.</b>
     */
    public Builder plaintextOnLoopback(int port) {
      plaintextPort = Optional.of(port);
      return this;
    }

    /**
     * Sets the node label whose value is the type of a node's GPUs; there is none by default. The
     * autoscaler takes a node with that label for unready until its GPUs show.
     */
    public Builder gpuLabel(String label) {
      gpuLabel = Optional.of(requireNonNull(label, "label"));
      return this;
    }

    /**
     * Refreshes the provider, carries on with the deletions that are on record, and listens.
     *
     * @throws NodepoolException {@code INVALID_ARGUMENT} for settings that are missing or do not
     *     fit; {@code CONFIGURATION} if a jar is missing, a file cannot be used, or the address is
     *     taken
     */
    public AutoscalerServer start() {
      InetSocketAddress address = Checks.argument(this::checkedAddress);
      List<String> missing =
          JARS.stream().filter(jar -> !isPresent(jar.getValue())).map(Map.Entry::getKey).toList();
      if (!missing.isEmpty()) {
        throw new NodepoolException(
            NodepoolException.Code.CONFIGURATION,
            "AutoscalerServer needs optional dependencies. Add " + String.join(", ", missing));
      }
      return new AutoscalerServer(
          GrpcListener.start(
              provider, address, tls, gpuLabel.orElse(""), ServedGroups.STALE_AFTER));
    }

    private InetSocketAddress checkedAddress() {
      gpuLabel.ifPresent(label -> Checks.labelKey("gpuLabel", label));
      if (tlsAddress.isPresent() == plaintextPort.isPresent()) {
        throw new IllegalArgumentException(
            "The server needs either mutualTls or plaintextOnLoopback, and not both");
      }
      if (tlsAddress.isPresent()) {
        InetSocketAddress address = tlsAddress.get();
        Checks.that(!address.isUnresolved(), "address", address, "must be a host that is known");
        return address;
      }
      Checks.between("port", plaintextPort.get(), 0, 65_535);
      return new InetSocketAddress(InetAddress.getLoopbackAddress(), plaintextPort.get());
    }

    private static boolean isPresent(String type) {
      try {
        Class<?> found = Class.forName(type, false, AutoscalerServer.class.getClassLoader());
        // On the module path, since grpc-netty-shaded has to stay on the class path.
        AutoscalerServer.class.getModule().addReads(found.getModule());
        return true;
      } catch (ClassNotFoundException | LinkageError e) {
        return false;
      }
    }
  }
}
