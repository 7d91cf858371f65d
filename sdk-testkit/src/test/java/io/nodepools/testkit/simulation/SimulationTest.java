package io.nodepools.testkit.simulation;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toList;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.spi.UpgradeStyle;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every kind of call, among rivals and under the eyes of an {@link Observer}. */
class SimulationTest {
  private static final long FIRST_SEED = Long.getLong("nodepools.seed", 0);
  private static final long SEEDS = Long.getLong("nodepools.seeds", 1000);

  /** With fewer, chance alone could leave a kind of call or act out. */
  private static final long ENOUGH_FOR_STATISTICS = 1000;

  private record Failure(long seed, Violation violation) {}

  @Test
  void promisesHoldWhileOthersAct() {
    Tally tally = new Tally();

    List<Failure> failures =
        LongStream.range(FIRST_SEED, FIRST_SEED + SEEDS)
            .parallel()
            .mapToObj(seed -> run(seed, new Simulation(seed, tally)))
            .flatMap(Optional::stream)
            .toList();

    if (System.getProperty("nodepools.seeds") != null) {
      System.out.println(tally);
    }
    if (!failures.isEmpty()) {
      throw new AssertionError(report(failures), failures.get(0).violation());
    }
    if (SEEDS >= ENOUGH_FOR_STATISTICS) {
      assertNotVacuous(tally);
    }
  }

  /** Cases so rare that the first thousand seeds have none. A change to the draws may move them. */
  @ParameterizedTest(name = "{1}")
  @CsvSource({
    "1080, a migration into an empty pool begins with a node that has been surged",
    "3136, an update ends on a node that a campaign has taken",
    "43778, a pod becomes ready during an outage while its watch is silent",
    "49161, a broken node recovers during its surge and another breaks",
    "49900, a half-drained node is uncordoned and a broken one goes first",
    "67449, a write keeps failing while an autoscaler supplies new nodes",
    "184957, an uncordon unmarks nodes while a replacement of all is marking them",
    "225130, every node is replaced between the first two readings of a campaign"
  })
  void promisesHoldWhen(long seed, String story) {
    assertThat(run(seed, new Simulation(seed, new Tally()))).as(story).isEmpty();
  }

  @Test
  void aSeedAlwaysRunsTheSameWay() {
    for (long seed = 0; seed < 20; seed++) {
      assertThat(transcript(seed)).isEqualTo(transcript(seed));
    }
  }

  private static void assertNotVacuous(Tally tally) {
    for (Rivals.Act act : Rivals.Act.values()) {
      assertThat(tally.of("acts: " + act)).as("%s", act).isPositive();
    }
    for (Operation.Kind kind : Operation.Kind.values()) {
      assertThat(tally.of("succeeded: " + kind)).as("%s", kind).isPositive();
    }
    for (UpgradeStyle style : UpgradeStyle.values()) {
      assertThat(tally.of("succeeded: UPGRADE " + style)).as("%s", style).isPositive();
    }
    assertThat(tally.of("succeeded although a rival acted: plans")).isGreaterThan(SEEDS / 20);
    assertThat(tally.of("succeeded although a rival acted: direct")).isGreaterThan(SEEDS / 4);
    assertThat(tally.of("calls among rivals: success")).isGreaterThan(SEEDS / 2);
    assertThat(tally.of("calls at rest: success")).isGreaterThan(SEEDS * 3 / 4);
    assertThat(tally.of("workloads checked after a batch")).isGreaterThan(SEEDS / 10);
    assertThat(tally.of("pods orphaned")).isGreaterThan(SEEDS / 10);
    assertThat(tally.of("reboots")).isGreaterThan(SEEDS / 20);
    assertThat(tally.of("calls stopped")).isPositive();
    assertThat(tally.of("excused: KEEPS_SERVING")).isLessThan(tally.of("pods orphaned") / 20);
    assertThat(tally.of("excused: ONLY_EMPTY_NODES_GO"))
        .isLessThan(tally.of("machines ended") / 50);
  }

  private static Optional<Failure> run(long seed, Simulation simulation) {
    try {
      simulation.run();
      return Optional.empty();
    } catch (Violation violation) {
      return Optional.of(new Failure(seed, violation));
    }
  }

  private static String transcript(long seed) {
    Simulation simulation = new Simulation(seed, new Tally());
    run(seed, simulation);
    return simulation.transcript().toString();
  }

  /** Counts the failures by invariant, and tells the story of the first of each. */
  private static String report(List<Failure> failures) {
    Map<Violation.Invariant, List<Failure>> byInvariant =
        failures.stream()
            .collect(
                groupingBy(failure -> failure.violation().invariant(), TreeMap::new, toList()));
    return byInvariant.values().stream().map(SimulationTest::describe).collect(joining("\n"));
  }

  private static String describe(List<Failure> alike) {
    Failure first = alike.get(0);
    return "%s broke for %d seeds, first %s. Repeat one with -Dnodepools.seed=%d -Dnodepools.seeds=1\n%s%s\n"
        .formatted(
            first.violation().invariant(),
            alike.size(),
            alike.stream().limit(10).map(Failure::seed).toList(),
            first.seed(),
            transcript(first.seed()),
            first.violation().getMessage());
  }
}
