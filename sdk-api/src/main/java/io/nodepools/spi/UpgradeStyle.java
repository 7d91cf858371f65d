package io.nodepools.spi;

/** Which kind of {@link TemplateChange} a backend's upgrades are, so that the fake can follow. */
public enum UpgradeStyle {
  /** The engine replaces the nodes. */
  REPLACE,
  /** The engine drains each node, and the backend upgrades it where it is. */
  IN_PLACE,
  /** The backend drains and replaces the nodes. */
  DELEGATED
}
