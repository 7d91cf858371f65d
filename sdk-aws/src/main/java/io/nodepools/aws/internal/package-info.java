/** What the EKS and kops backends share. Not API. */
@NullMarked
package io.nodepools.aws.internal;

import org.jspecify.annotations.NullMarked;
