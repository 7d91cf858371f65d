/** Plans and makes the changes to a cluster and its pools. Not API. */
@NullMarked
package io.nodepools.custom.internal.cluster;

import org.jspecify.annotations.NullMarked;
