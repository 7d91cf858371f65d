package io.nodepools.spi;

import io.nodepools.Capability;
import io.nodepools.NodepoolOptions;
import io.nodepools.Summary;
import io.nodepools.UpdateOptions;
import java.util.Optional;
import java.util.Set;

/**
 * What is known of a backend without a connection: its spec type, its abilities and its rules. The
 * testkit's fake takes one to refuse the same things. Each check makes no request, and throws
 * {@link IllegalArgumentException} naming the field.
 *
 * @param <S> the backend's spec type
 */
public interface Backend<S> {
  /** A short lower-case word, which is part of the name of each pool's lock. */
  String name();

  /** What the backend can do. */
  Set<Capability> capabilities();

  /** How the outdated nodes of a pool with this spec are upgraded; by default they are replaced. */
  default UpgradeStyle upgradeStyle(S spec) {
    return UpgradeStyle.REPLACE;
  }

  /** Describes the nodes that a spec gives. */
  NodeShape shape(S spec);

  /**
   * Returns the spec with this Kubernetes version, if specs hold one. The fake follows upgrades by
   * it.
   */
  default S atVersion(S spec, String kubernetesVersion) {
    return spec;
  }

  /** What {@link Summary#details} gives on the fake for a pool with these settings. */
  default Optional<Object> details(NodepoolOptions<S> pool) {
    return Optional.empty();
  }

  /** Refuses a name that no existing pool can have, or that must not be touched. */
  default void checkName(String name) {}

  /** Refuses a pool that cannot be created. */
  default void checkCreate(NodepoolOptions<S> options) {}

  /** Refuses a spec that no pool can have. */
  default void checkSpec(S spec) {}

  /** Refuses labels and taints that cannot be set or removed. */
  default void checkUpdate(UpdateOptions options) {}
}
