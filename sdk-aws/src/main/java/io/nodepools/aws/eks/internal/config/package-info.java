/** eksctl's file format. One table of keys serves both reading and writing. */
@NullMarked
package io.nodepools.aws.eks.internal.config;

import org.jspecify.annotations.NullMarked;
