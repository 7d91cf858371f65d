package io.nodepools.testkit.internal;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** Ports for servers that must be told theirs before they start. */
public final class Ports {
  private Ports() {}

  /**
   * Returns a free port that the system gives to nobody else for about a minute. The port is left
   * in TIME_WAIT, where only a server that names it, and sets SO_REUSEADDR as servers do, gets it.
   */
  public static int reserve(InetAddress address) {
    try (ServerSocket server = new ServerSocket();
        Socket client = new Socket()) {
      server.setReuseAddress(true);
      server.bind(new InetSocketAddress(address, 0));
      client.connect(server.getLocalSocketAddress());
      // The side that closes first is the one that waits.
      server.accept().close();
      return server.getLocalPort();
    } catch (IOException e) {
      throw new UncheckedIOException("Could not find a free port on " + address, e);
    }
  }
}
