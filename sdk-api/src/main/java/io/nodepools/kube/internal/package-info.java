/** The Kubernetes client behind {@code KubeCluster}, shared with the backends. Not API. */
@NullMarked
package io.nodepools.kube.internal;

import org.jspecify.annotations.NullMarked;
