package io.nodepools.virtual;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.support.ReadyTracker;
import io.nodepools.testkit.LocalControlPlaneExtension;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The scenarios that the fake runs, under the real scheduler and controllers. */
@ExtendWith(LocalControlPlaneExtension.class)
class ApplicationScenariosIT extends OnAControlPlane {
  @ParameterizedTest
  @MethodSource("io.nodepools.virtual.ApplicationScenario#table")
  void treatsApplicationsAsTheFakeDoes(ApplicationScenario scenario) {
    ApplicationScenario.Dips dips =
        workload -> {
          ReadyTracker tracker = new ReadyTracker(cluster, workload);
          return () -> {
            tracker.close();
            return tracker.fewest();
          };
        };

    assertThat(scenario.runOn(pools, workloads, dips)).isEqualTo(scenario.outcome());
  }
}
