/** What the engine sees of a cluster, which Kubernetes and the in-memory cluster both provide. */
@NullMarked
package io.nodepools.internal.port;

import org.jspecify.annotations.NullMarked;
