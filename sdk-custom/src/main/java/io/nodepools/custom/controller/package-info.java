/** A controller that keeps Kubespray clusters as Kubernetes objects describe them. */
@NullMarked
package io.nodepools.custom.controller;

import org.jspecify.annotations.NullMarked;
