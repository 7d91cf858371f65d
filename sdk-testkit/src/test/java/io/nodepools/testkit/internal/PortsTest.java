package io.nodepools.testkit.internal;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PortsTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

  @Test
  void aReservedPortIsNotGivenOutAgain() {
    // Among this many ports that were only opened and closed, some would repeat.
    assertThat(Stream.generate(() -> Ports.reserve(LOOPBACK)).limit(400)).doesNotHaveDuplicates();
  }

  @Test
  void aServerThatNamesAReservedPortGetsIt() throws IOException {
    int port = Ports.reserve(LOOPBACK);
    try (ServerSocket server = new ServerSocket(port, 1, LOOPBACK)) {
      assertThat(server.getLocalPort()).isEqualTo(port);
    }
  }
}
