/** The benchmark behind docs/performance.md. */
@NullMarked
package io.nodepools.benchmark;

import org.jspecify.annotations.NullMarked;
