/**
 * EKS node groups, managed and self-managed. Start at {@link io.nodepools.aws.eks.EksNodepools}.
 */
@NullMarked
package io.nodepools.aws.eks;

import org.jspecify.annotations.NullMarked;
