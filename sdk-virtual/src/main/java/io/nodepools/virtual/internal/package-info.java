/** The driver of virtual pools. Not API. */
@NullMarked
package io.nodepools.virtual.internal;

import org.jspecify.annotations.NullMarked;
