/** Pools of kubemark's hollow nodes: pods of an outer cluster that register with an inner one. */
@NullMarked
package io.nodepools.virtual.kubemark;

import org.jspecify.annotations.NullMarked;
