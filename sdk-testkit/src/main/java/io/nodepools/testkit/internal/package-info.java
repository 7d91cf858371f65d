/** The workings of the fake and of the local control plane. Not API. */
@NullMarked
package io.nodepools.testkit.internal;

import org.jspecify.annotations.NullMarked;
