package io.nodepools;

/** Something that a backend may lack. A change that needs it is then refused before any write. */
public enum Capability {
  /** Creating pools. */
  CREATE,
  /** Changing labels and taints. */
  UPDATE,
  /** Changing the spec. */
  UPDATE_SPEC,
  /** Changing the size, and removing named nodes. */
  SCALE,
  /** Changing the version. */
  UPGRADE,
  /** Upgrading to a named image release or launch template version. */
  IMAGE_UPGRADE,
  /** Having the backend go past disruption budgets in an upgrade that it carries out itself. */
  FORCED_UPGRADE,
  /** Replacing nodes with new ones. */
  REPLACE,
  /** Starting a node's replacement before the node goes. */
  SURGE,
  /** Deleting pools. */
  DELETE
}
