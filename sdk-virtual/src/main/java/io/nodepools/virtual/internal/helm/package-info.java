/** Helm's release records, read and written without Helm. Not API. */
@NullMarked
package io.nodepools.virtual.internal.helm;

import org.jspecify.annotations.NullMarked;
