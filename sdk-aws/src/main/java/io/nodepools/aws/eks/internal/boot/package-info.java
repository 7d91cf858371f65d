/** The user data that makes an instance join the cluster. */
@NullMarked
package io.nodepools.aws.eks.internal.boot;

import org.jspecify.annotations.NullMarked;
