/** The EKS driver, and what its parts share. */
@NullMarked
package io.nodepools.aws.eks.internal;

import org.jspecify.annotations.NullMarked;
