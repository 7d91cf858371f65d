/**
 * What a backend implements ({@link io.nodepools.spi.NodepoolDriver}) and what the engine sees of a
 * cluster ({@link io.nodepools.spi.ClusterPort}). Programs that only use pools need none of it.
 */
@NullMarked
package io.nodepools.spi;

import org.jspecify.annotations.NullMarked;
