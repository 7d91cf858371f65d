package io.nodepools.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.nodepools.Change;
import io.nodepools.DrainOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.Size;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What {@link NodepoolContract} asks of draining and uncordoning. */
abstract class DrainCases<S> extends ContractFixture<S> {
  DrainCases(NodepoolContract<S> contract) {
    super(contract);
  }

  @Test
  void emptiesAndCordonsUntilItIsUndone() {
    given(Size.of(2));
    Workload web = deploy(workload().replicas(2));

    Result result = pools().drain(pool, DrainOptions.defaults());

    assertThat(result.evictedPods()).hasSize(2);
    assertThat(result.cordonedNodes()).containsExactlyInAnyOrderElementsOf(names());
    assertThat(workloads().pods(web)).isEmpty();
    pools().uncordon(pool);
    assertInService(2);
  }

  @Test
  void keepsASecondCallerOut() {
    given(Size.of(1));
    List<Throwable> rivals = new ArrayList<>();
    ProgressListener rival =
        event -> {
          if (event.kind() == ProgressEvent.Kind.NODE_CORDONED) {
            rivals.add(catchThrowable(() -> pools().uncordon(pool)));
          }
        };
    pools()
        .apply(
            Change.drain(pool, DrainOptions.defaults()),
            RunOptions.builder().listener(rival).build());

    assertThat(rivals)
        .singleElement()
        .isInstanceOfSatisfying(
            NodepoolException.class, busy -> assertThat(busy.code()).isEqualTo(Code.BUSY));
    assertThat(rivals.get(0))
        .hasMessageContaining("drain pool " + pool)
        .hasMessageContaining("pid " + ProcessHandle.current().pid());
  }
}
