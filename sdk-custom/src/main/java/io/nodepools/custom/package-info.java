/**
 * Kubernetes clusters on your own machines, installed by Kubespray. Start with {@link
 * io.nodepools.custom.KubesprayCluster}.
 */
@NullMarked
package io.nodepools.custom;

import org.jspecify.annotations.NullMarked;
