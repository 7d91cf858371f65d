/**
 * kops clusters: their state store ({@link io.nodepools.aws.kops.KopsStore}), their instance groups
 * as pools, and the updater that applies and rolls them.
 */
@NullMarked
package io.nodepools.aws.kops;

import org.jspecify.annotations.NullMarked;
