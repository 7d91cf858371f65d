/** Pools of simulated nodes. */
module io.nodepools.virtual {
  requires transitive io.nodepools;
  requires org.slf4j;
  requires static org.immutables.value.annotations;

  exports io.nodepools.virtual;
  exports io.nodepools.virtual.kubemark;

  // JsonFormat reflects on the values that a saved plan holds.
  opens io.nodepools.virtual to
      io.nodepools;
  opens io.nodepools.virtual.kubemark.internal to
      io.nodepools;
}
