/** The cluster autoscaler's vocabulary of node groups, over the pools of any backend. */
@NullMarked
package io.nodepools.autoscale;

import org.jspecify.annotations.NullMarked;
