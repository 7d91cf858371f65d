/** EKS node groups, kops instance groups and clusters on AWS. */
module io.nodepools.aws {
  requires transitive io.nodepools;
  requires transitive software.amazon.awssdk.auth;
  requires transitive software.amazon.awssdk.awscore;
  requires transitive software.amazon.awssdk.identity.spi;
  requires transitive software.amazon.awssdk.regions;
  requires com.google.common;
  requires org.semver4j;
  requires org.slf4j;
  requires software.amazon.awssdk.core;
  requires software.amazon.awssdk.endpoints;
  requires software.amazon.awssdk.http;
  requires software.amazon.awssdk.http.auth.aws;
  requires software.amazon.awssdk.http.auth.spi;
  requires software.amazon.awssdk.retries;
  requires software.amazon.awssdk.retries.api;
  requires software.amazon.awssdk.services.autoscaling;
  requires software.amazon.awssdk.services.cloudformation;
  requires software.amazon.awssdk.services.ec2;
  requires software.amazon.awssdk.services.eks;
  requires software.amazon.awssdk.services.elasticloadbalancing;
  requires software.amazon.awssdk.services.elasticloadbalancingv2;
  requires software.amazon.awssdk.services.iam;
  requires software.amazon.awssdk.services.s3;
  requires software.amazon.awssdk.services.ssm;
  requires software.amazon.awssdk.services.sts;
  requires software.amazon.awssdk.utils;
  requires static org.immutables.value.annotations;

  // The SDK and Apache's HTTP client need these, and have no descriptor in which to say so.
  requires java.naming;
  requires java.security.jgss;
  requires java.xml;
  requires jdk.net;

  exports io.nodepools.aws;
  exports io.nodepools.aws.capa;
  exports io.nodepools.aws.eks;
  exports io.nodepools.aws.kops;

  // JsonFormat reflects on the values that a saved plan holds. Manifests reads the resources in
  // capa.
  opens io.nodepools.aws.capa to
      io.nodepools;
  opens io.nodepools.aws.capa.internal to
      io.nodepools;
  opens io.nodepools.aws.eks to
      io.nodepools;
  opens io.nodepools.aws.kops to
      io.nodepools;
  opens io.nodepools.aws.kops.internal.cloud to
      io.nodepools;
}
