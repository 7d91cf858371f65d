package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.ClusterNode;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException.Code;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.PriceTable;
import io.nodepools.autoscale.PricingModel;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PricingTest extends OnTheFake {
  private static final Instant NOON = Instant.parse("2030-01-01T12:00:00Z");

  @Test
  void pricesComeFromTheMachineTypeAndElseFromTheResources() {
    givenPool(1);
    cluster.addNode("stranger", Map.of());
    PriceTable.Builder table =
        PriceTable.builder()
            .putMachinePrice("8 CPU, 16 GiB", new BigDecimal("0.40"))
            .putMachinePrice("spot", new BigDecimal("0.10"));
    CloudProvider.Builder<FakeSpec> builder =
        pools.cloudProvider().specs(List.of("0:1:web")).addMachineType("spot", OLD, 1);
    assertThat(builder.build().pricing()).isEmpty();
    CloudProvider provider = builder.prices(table.build()).build();
    PricingModel prices = provider.pricing().orElseThrow();
    ClusterNode member = pools.nodes("web").get(0).node().orElseThrow();
    ClusterNode stranger = cluster.nodes(NodeSelection.named(List.of("stranger"))).get(0);
    ClusterNode spot =
        provider.newNodeGroup("spot", Map.of(), List.of()).templateNode().orElseThrow();
    Instant later = NOON.plus(Duration.ofMinutes(90));

    assertThat(prices.nodePrice(member, NOON, later)).isEqualByComparingTo("0.6");
    assertThat(prices.nodePrice(spot, NOON, later)).isEqualByComparingTo("0.15");
    failure(Code.NOT_FOUND, () -> prices.nodePrice(stranger, NOON, later));
    failure(Code.NOT_FOUND, () -> prices.podPrice(Map.of("cpu", 500L), NOON, later));
    failure(Code.INVALID_ARGUMENT, () -> prices.nodePrice(member, later, NOON));

    table.putResourcePrice("cpu", BigDecimal.ONE).putResourcePrice("memory", new BigDecimal("0.5"));
    PricingModel byResource = builder.prices(table.build()).build().pricing().orElseThrow();
    assertThat(byResource.nodePrice(stranger, NOON, later)).isEqualByComparingTo("24");
    assertThat(byResource.podPrice(Map.of("cpu", 500L, "memory", 1L << 29), NOON, later))
        .isEqualByComparingTo("1.125");
  }
}
