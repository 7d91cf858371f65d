/** Letting a node role into the cluster, and keeping it in for as long as any group needs it. */
@NullMarked
package io.nodepools.aws.eks.internal.access;

import org.jspecify.annotations.NullMarked;
