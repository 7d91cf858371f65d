/** kops's documents and the rules for them. Not API. */
@NullMarked
package io.nodepools.aws.kops.internal;

import org.jspecify.annotations.NullMarked;
