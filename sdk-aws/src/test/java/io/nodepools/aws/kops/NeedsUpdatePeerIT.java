package io.nodepools.aws.kops;

import static io.nodepools.aws.kops.Samples.group;
import static io.nodepools.aws.kops.Samples.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.Nodepools;
import io.nodepools.PoolNode;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;
import org.junit.jupiter.api.io.TempDir;

/** The peer tier: a real kops previews a roll on moto, and must count the machines as we do. */
@EnabledIfSystemProperty(named = "peer.kops", matches = ".+")
class NeedsUpdatePeerIT extends InALab {
  @Test
  void kopsAgreesOnWhatIsOutdatedAndFindsWhatWeDetached(@TempDir Path home) throws Exception {
    KopsSpec onlySurge = spec().putField("rollingUpdate.drainAndTerminate", false).build();
    lab.given(
        group("control-a", KopsSpec.Role.CONTROL_PLANE, 1),
        group("api", KopsSpec.Role.API_SERVER, 1),
        group("nodes", 2).spec(onlySurge));
    lab.outdate("nodes");
    lab.updater().build().update(whole());
    lab.outdate("api");

    String table =
        new RealKops(home, "file://" + lab.folder.getParent(), lab.name, RealKops.behind(lab.front))
            .run("rolling-update", "cluster", "--cloudonly");

    // The columns are the name, the status, and the numbers of outdated and of current machines.
    List<String> theirs =
        table
            .lines()
            .map(line -> line.split("\\s+", -1))
            .filter(row -> row.length > 3 && row[2].matches("[0-9]+"))
            .map(row -> row[0] + " " + row[2] + " " + row[3])
            .toList();
    assertThat(theirs).as(table).containsExactlyInAnyOrder("control-a 0 1", "api 1 0", "nodes 2 1");
    try (Nodepools<KopsSpec> pools = lab.pools()) {
      assertThat(pools.list())
          .extracting(pool -> count(pool.name(), pools.nodes(pool.name())))
          .containsExactlyInAnyOrderElementsOf(theirs);
    }
  }

  private static String count(String group, List<PoolNode> machines) {
    long current = machines.stream().filter(PoolNode::upToDate).count();
    return group + " " + (machines.size() - current) + " " + current;
  }
}
