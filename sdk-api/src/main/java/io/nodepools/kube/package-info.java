/** The connection to a real Kubernetes cluster. */
@NullMarked
package io.nodepools.kube;

import org.jspecify.annotations.NullMarked;
