package io.nodepools.spi;

import io.nodepools.Size;

/** Implemented by a spec whose backend has a customary pool size. */
public interface SpecDefaults {
  /** The size of a pool whose options name none. */
  Size defaultSize();
}
