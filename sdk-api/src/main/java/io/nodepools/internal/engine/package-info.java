/** Planning, locking, draining and rolling replacement, once for every backend. Not API. */
@NullMarked
package io.nodepools.internal.engine;

import org.jspecify.annotations.NullMarked;
