/** Names only what its own code uses. */
module example {
  requires io.nodepools.aws;
  requires io.nodepools.custom;
  requires io.nodepools.testkit;
  requires io.nodepools.virtual;
  requires jdk.httpserver;
  requires okhttp3;
  requires static micrometer.observation;
}
