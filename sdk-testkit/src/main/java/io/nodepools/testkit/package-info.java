/**
 * Test support: {@link io.nodepools.testkit.FakeCluster} in memory, {@link
 * io.nodepools.testkit.LocalControlPlane} for the real thing, and the contract for backends.
 */
@NullMarked
package io.nodepools.testkit;

import org.jspecify.annotations.NullMarked;
