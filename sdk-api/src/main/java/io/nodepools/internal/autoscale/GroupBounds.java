package io.nodepools.internal.autoscale;

import io.nodepools.NodepoolException;
import io.nodepools.Size;
import io.nodepools.internal.Text;
import java.util.Optional;

/** The sizes that a group may have. */
record GroupBounds(int min, int max) {
  /** A pinned pool takes the spec's bounds; a ranged one keeps the narrower of each. */
  static GroupBounds of(Optional<GroupSpec> given, Size pool) {
    if (given.isEmpty()) {
      return new GroupBounds(pool.min(), pool.max());
    }
    GroupSpec spec = given.get();
    if (pool.isPinned()) {
      return new GroupBounds(spec.min(), spec.max());
    }
    int min = Math.max(spec.min(), pool.min());
    int max = Math.min(spec.max(), pool.max());
    if (min > max) {
      throw new NodepoolException(
          NodepoolException.Code.INVALID_ARGUMENT,
          "spec %s lies outside the pool's own bounds of %s to %s"
              .formatted(Text.quote(spec.text()), pool.min(), pool.max()));
    }
    return new GroupBounds(min, max);
  }
}
