/** Turning a spec into AWS resources. */
@NullMarked
package io.nodepools.aws.eks.internal.create;

import org.jspecify.annotations.NullMarked;
