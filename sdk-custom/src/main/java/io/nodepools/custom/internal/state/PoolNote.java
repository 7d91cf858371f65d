package io.nodepools.custom.internal.state;

import io.nodepools.Size;
import java.time.Instant;
import java.util.List;

/**
 * What {@code Nodepools} knows of a pool beyond its place in the spec.
 *
 * @param candidates the machines that it may take; empty for any
 */
public record PoolNote(Size size, List<String> candidates, Instant createdAt) {
  public PoolNote withSize(Size next) {
    return new PoolNote(next, candidates, createdAt);
  }
}
