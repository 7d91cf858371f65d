/** An in-memory cluster, a local control plane and the driver contract. */
module io.nodepools.testkit {
  requires transitive io.nodepools;
  requires org.slf4j;
  requires static org.assertj.core;
  requires static org.immutables.value.annotations;
  requires static org.junit.jupiter.api;

  exports io.nodepools.testkit;

  // JsonFormat reflects on FakeSpec, and JUnit on the contracts.
  opens io.nodepools.testkit to
      io.nodepools,
      org.junit.platform.commons;
}
