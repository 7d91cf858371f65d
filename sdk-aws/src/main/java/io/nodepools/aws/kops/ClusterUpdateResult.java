package io.nodepools.aws.kops;

import io.nodepools.Result;

/** What a {@link ClusterUpdater#update} did. Only this library implements it. */
public interface ClusterUpdateResult {
  /**
   * A hash of the revisions, secrets and keepers that the update began with. Keep it, and ask
   * {@link ClusterUpdater#isDue} with it later.
   */
  String fingerprint();

  /** The nodes that were replaced, the pods that moved, and the warnings. */
  Result result();
}
