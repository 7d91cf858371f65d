package io.nodepools.autoscale;

import io.nodepools.ClusterNode;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Map;

/** Prices from a {@link PriceTable}. What the table cannot price fails as not found. */
public interface PricingModel {
  /** Returns what a node, or a {@link NodeGroup#templateNode}, costs between two instants. */
  BigDecimal nodePrice(ClusterNode node, Instant from, Instant to);

  /**
   * Returns what a pod would cost on a machine that fits it exactly.
   *
   * @param requests what it requests, in the units of {@link ClusterNode#allocatable}
   */
  BigDecimal podPrice(Map<String, Long> requests, Instant from, Instant to);
}
