/** A small working autoscaler over {@code io.nodepools.autoscale}. */
@NullMarked
package io.nodepools.examples.autoscaler;

import org.jspecify.annotations.NullMarked;
