/** The driver: reading groups, and the steps that change them. */
@NullMarked
package io.nodepools.aws.eks.internal.pool;

import org.jspecify.annotations.NullMarked;
