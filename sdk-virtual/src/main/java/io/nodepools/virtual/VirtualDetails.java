package io.nodepools.virtual;

import io.nodepools.Summary;

/** What {@link Summary#details} gives for a virtual pool. Only this library implements it. */
public interface VirtualDetails {
  /** What keeps a pool's nodes alive. */
  enum Keeper {
    /** The pool's own kwok controller, in the cluster. */
    KWOK,
    /** The embedded kubelet of whichever process is running one. */
    EMBEDDED_KUBELET,
    /** kperf's controllers. This library lists, drains and deletes such a pool, no more. */
    KPERF
  }

  /** The pool's spec. */
  VirtualSpec spec();

  /** What keeps its nodes alive. */
  Keeper keeper();

  /** The revision of its Helm release. */
  int revision();
}
