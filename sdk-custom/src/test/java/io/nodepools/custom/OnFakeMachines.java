package io.nodepools.custom;

import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Gives each test a cluster of its own, not yet installed. */
abstract class OnFakeMachines {
  FakeSite site;
  KubesprayCluster cluster;
  FakeMachines machines;

  @BeforeEach
  void start(@TempDir(factory = InMemory.class) Path directory) {
    site = new FakeSite(directory);
    cluster = site.cluster;
    machines = site.machines;
  }
}
