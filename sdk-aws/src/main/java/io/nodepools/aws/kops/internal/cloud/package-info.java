/**
 * Running kops clusters: the kops program, validation, rolling updates and the pool driver. Not
 * API.
 */
@NullMarked
package io.nodepools.aws.kops.internal.cloud;

import org.jspecify.annotations.NullMarked;
