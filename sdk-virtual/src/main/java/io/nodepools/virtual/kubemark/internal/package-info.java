/** The driver of kubemark pools. */
@NullMarked
package io.nodepools.virtual.kubemark.internal;

import org.jspecify.annotations.NullMarked;
