package io.nodepools.spi;

import io.nodepools.PoolNode;
import java.util.List;

/** A change to what a pool makes its nodes from, and the running nodes that it outdates. */
public final class TemplateChange {
  private final List<Step> steps;
  private final List<PoolNode> outdated;

  private TemplateChange(List<Step> steps, List<PoolNode> outdated) {
    this.steps = List.copyOf(steps);
    this.outdated = List.copyOf(outdated);
  }

  /** Returns a change with these steps, after which these nodes are not up to date. */
  public static TemplateChange of(List<Step> steps, List<PoolNode> outdated) {
    return new TemplateChange(steps, outdated);
  }

  /** The steps, which touch no running node. */
  public List<Step> steps() {
    return steps;
  }

  /** The nodes that the engine then has to replace. */
  public List<PoolNode> outdated() {
    return outdated;
  }
}
