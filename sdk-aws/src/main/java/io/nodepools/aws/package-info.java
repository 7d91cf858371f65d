/** The connection to AWS that the EKS and kops backends share. */
@NullMarked
package io.nodepools.aws;

import org.jspecify.annotations.NullMarked;
