/** The record of a cluster, and where it is kept. Not API. */
@NullMarked
package io.nodepools.custom.internal.state;

import org.jspecify.annotations.NullMarked;
