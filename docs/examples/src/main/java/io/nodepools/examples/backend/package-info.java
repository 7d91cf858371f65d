/** The smallest whole backend, on the public API alone. */
@NullMarked
package io.nodepools.examples.backend;

import org.jspecify.annotations.NullMarked;
