/** The files of a state store, on disk or in S3. Not API. */
@NullMarked
package io.nodepools.aws.kops.internal.store;

import org.jspecify.annotations.NullMarked;
