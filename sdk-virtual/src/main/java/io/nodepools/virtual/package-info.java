/**
 * Pools of simulated nodes on a real API server. Start at {@link
 * io.nodepools.virtual.VirtualNodepools}.
 */
@NullMarked
package io.nodepools.virtual;

import org.jspecify.annotations.NullMarked;
