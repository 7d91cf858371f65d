/** The embedded kubelet. Not API. */
@NullMarked
package io.nodepools.virtual.internal.kubelet;

import org.jspecify.annotations.NullMarked;
