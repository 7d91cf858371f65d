/** Kubespray clusters and Cluster API pools. */
module io.nodepools.custom {
  requires transitive io.nodepools;
  requires com.google.common;
  requires org.slf4j;
  requires static org.immutables.value.annotations;

  exports io.nodepools.custom;
  exports io.nodepools.custom.clusterapi;
  exports io.nodepools.custom.controller;

  // JsonFormat reflects on the values that a saved plan holds. Manifests reads the resources in
  // controller.
  opens io.nodepools.custom to
      io.nodepools;
  opens io.nodepools.custom.controller to
      io.nodepools;
  opens io.nodepools.custom.internal.cluster to
      io.nodepools;
}
