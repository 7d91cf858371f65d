/** Helpers shared by the library's own modules. Not API: anything here may change. */
@NullMarked
package io.nodepools.internal;

import org.jspecify.annotations.NullMarked;
