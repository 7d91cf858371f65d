/** The implementation of {@code io.nodepools.autoscale}. */
@NullMarked
package io.nodepools.internal.autoscale;

import org.jspecify.annotations.NullMarked;
