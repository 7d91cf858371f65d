package io.nodepools.custom.internal.state;

import io.nodepools.UpdateOptions;

/**
 * What is known to have been done to a machine that has a role.
 *
 * @param version the Kubernetes version last installed, or being installed by its join
 * @param stale whether its settings have changed since
 * @param dropped the keys of our labels and taints that are still to be taken off its Node
 */
public record Member(Stage stage, String version, boolean stale, UpdateOptions dropped) {
  public static final UpdateOptions NOTHING_DROPPED = UpdateOptions.builder().build();

  /** Each stage is recorded before the work that it names begins. */
  public enum Stage {
    JOINING,
    JOINED,
    /** A reconcile has cordoned it and done nothing worse, so it can be put back into service. */
    DRAINING,
    /** Its reset may have begun, so the only way on is out. */
    LEAVING
  }

  public static Member joining(String version) {
    return new Member(Stage.JOINING, version, false, NOTHING_DROPPED);
  }

  public Member at(Stage next) {
    return new Member(next, version, stale, dropped);
  }

  /** Returns it as a playbook leaves it that has installed this version with today's settings. */
  public Member installed(String installed) {
    return new Member(stage == Stage.JOINING ? Stage.JOINED : stage, installed, false, dropped);
  }

  public Member dropping(UpdateOptions keys) {
    return new Member(stage, version, stale, keys);
  }

  public boolean isInstalled() {
    return stage == Stage.JOINED || stage == Stage.DRAINING;
  }
}
