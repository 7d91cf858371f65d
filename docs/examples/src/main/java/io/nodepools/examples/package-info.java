/** Runnable examples, written against the public API alone. */
@NullMarked
package io.nodepools.examples;

import org.jspecify.annotations.NullMarked;
