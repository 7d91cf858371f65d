package io.nodepools.testkit;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Change;
import io.nodepools.Nodepools;
import io.nodepools.Plan;
import io.nodepools.PoolNode;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Scale-in on a backend that evens zones out: web-0 and 1 are in a, 2 and 3 in b, 4 and 5 in c. */
class ZonedScaleInTest extends OnTheFake {
  private Nodepools<FakeSpec> zoned;

  @BeforeEach
  void givenSixNodesInThreeZones() {
    givenPool(6);
    List<PoolNode> nodes = pools.nodes("web");
    Map<String, String> zones =
        nodes.stream().collect(toMap(PoolNode::id, node -> "zone " + nodes.indexOf(node) / 2));
    zoned = overriding("zonesKeptEven", unused -> zones);
  }

  private List<String> goingDownTo(int size) {
    return zoned.plan(Change.scale("web", size)).removedNodes();
  }

  @Test
  void takesTheCheapestNodeOfEachZoneInTurn() {
    deploy(on("web-1", "one"));
    deploy(on("web-2", "two"));
    deploy(on("web-3", "three").replicas(2));

    assertThat(pools.plan(Change.scale("web", 3)).removedNodes())
        .containsExactly("web-0", "web-4", "web-5");
    assertThat(goingDownTo(3)).containsExactly("web-0", "web-2", "web-5");
    assertThat(goingDownTo(0)).hasSize(6);
  }

  @Test
  void anUnreadyNodeStillGoesFirstAndCountsForItsZone() {
    cluster.breakNode("web-4");

    assertThat(goingDownTo(5)).containsExactly("web-4");
    assertThat(goingDownTo(4)).containsExactly("web-3", "web-4");
  }

  @Test
  void aNodeWithABlockerStillGoesLast() {
    deployStuck(on("web-0", "zero"));
    deployStuck(on("web-1", "one"));

    assertThat(goingDownTo(3)).containsExactly("web-3", "web-4", "web-5");
  }

  @Test
  void anApprovedChoiceStandsThoughPodsHaveMoved() {
    Plan plan = zoned.plan(Change.scale("web", 3));
    deploy(on("web-1", "late"));

    assertThat(zoned.apply(plan).removedNodes()).containsExactly("web-1", "web-3", "web-5");
  }
}
