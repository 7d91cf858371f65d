/**
 * Creates, scales, upgrades, drains and deletes node pools. Start at {@link io.nodepools.Nodepools}
 * for pools and at {@link io.nodepools.Cluster} for nodes that belong to none.
 */
@NullMarked
package io.nodepools;

import org.jspecify.annotations.NullMarked;
