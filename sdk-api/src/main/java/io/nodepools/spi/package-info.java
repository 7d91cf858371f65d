/**
 * What a backend implements, starting at {@link io.nodepools.spi.NodepoolDriver}. Programs that
 * only use pools need none of it.
 */
@NullMarked
package io.nodepools.spi;

import org.jspecify.annotations.NullMarked;
