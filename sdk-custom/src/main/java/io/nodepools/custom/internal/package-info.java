/** The rules and the JSON form of specs, and what is known of Kubespray's releases. Not API. */
@NullMarked
package io.nodepools.custom.internal;

import org.jspecify.annotations.NullMarked;
