package io.nodepools.custom;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.NodepoolException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;

/** Sample inventories, and a directory for more. */
abstract class InventoryFiles {
  static final Path SAMPLES = Path.of("src/test/resources/inventories");
  static final String SMALL =
      """
      [kube_control_plane]
      cp ansible_host=127.0.0.1 ip=10.0.0.1
      [etcd]
      cp
      [kube_node]
      w1 ansible_host=127.0.0.2 ip=10.0.0.2
      [all:vars]
      kube_version=1.34.3
      """;

  @TempDir Path directory;

  static void assertRefused(Runnable reading, String cause) {
    NodepoolException failure = catchThrowableOfType(NodepoolException.class, reading::run);
    assertThat(failure).hasMessageContaining(cause).hasMessageNotContaining("hunter2");
    assertThat(failure.code()).isEqualTo(NodepoolException.Code.INVALID_ARGUMENT);
  }

  Inventory read(String text) throws IOException {
    return Inventory.read(write("hosts", text));
  }

  Path write(String name, String text) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text);
  }

  static List<String> names(List<Machine> machines) {
    return machines.stream().map(Machine::name).toList();
  }
}
