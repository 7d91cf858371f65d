package io.nodepools.aws.eks;

/** How new self-managed nodes are allowed to join. EKS sees to managed ones itself. */
public enum NodeAuthorization {
  /** By an access entry, or by {@code aws-auth} where the cluster knows no access entries. */
  AUTOMATIC,
  /** By the {@code aws-auth} ConfigMap. Refused where the cluster does not read it. */
  AWS_AUTH,
  /** By the caller. Create does not wait for the nodes to join. */
  NONE
}
