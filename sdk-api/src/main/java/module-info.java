/** Draining, the values that all backends share, and the interface for writing a backend. */
module io.nodepools {
  requires transitive com.google.gson;
  requires transitive io.kubernetes.client.java.api;
  requires transitive org.jspecify;
  requires com.google.common;
  requires okhttp3;
  requires okio;
  requires org.semver4j;
  requires org.slf4j;
  requires org.yaml.snakeyaml;

  // client-java needs these, and has no descriptor in which to say so.
  requires java.sql;
  requires okhttp3.logging;

  // grpc-netty-shaded is no usable module, so AutoscalerServer reads it from the class path.
  requires static com.google.protobuf;
  requires static io.grpc;
  requires static io.grpc.stub;
  requires static io.kubernetes.client.java.extended;
  requires static micrometer.observation;
  requires static org.immutables.value.annotations;

  exports io.nodepools;
  exports io.nodepools.autoscale;
  exports io.nodepools.autoscale.grpc;
  exports io.nodepools.kube;
  exports io.nodepools.micrometer;
  exports io.nodepools.spi;
  exports io.nodepools.spi.kube;
  exports io.nodepools.internal to
      io.nodepools.aws,
      io.nodepools.custom,
      io.nodepools.testkit,
      io.nodepools.virtual;
  exports io.nodepools.internal.files to
      io.nodepools.aws,
      io.nodepools.custom,
      io.nodepools.testkit,
      io.nodepools.virtual;
  exports io.nodepools.internal.objects to
      io.nodepools.aws,
      io.nodepools.custom,
      io.nodepools.testkit,
      io.nodepools.virtual;
  exports io.nodepools.internal.pool to
      io.nodepools.testkit;
  exports io.nodepools.internal.port to
      io.nodepools.testkit;
  exports io.nodepools.internal.run to
      io.nodepools.testkit;
  exports io.nodepools.kube.internal.controller to
      io.nodepools.aws,
      io.nodepools.custom;
}
