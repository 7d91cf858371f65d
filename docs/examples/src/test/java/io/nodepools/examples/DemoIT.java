package io.nodepools.examples;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.testkit.LocalControlPlaneExtension;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(LocalControlPlaneExtension.class)
class DemoIT {
  @Test
  void runsOnARealControlPlaneAndCleansUp(LocalControlPlane plane) {
    DemoTest.assertTellsTheWholeStory(out -> Demo.onCluster(plane.kubeconfig(), out));

    assertThat(
            plane.kubectl(
                "get",
                "nodes,deployments,poddisruptionbudgets,secrets",
                "--all-namespaces",
                "-o",
                "name"))
        .isEmpty();
  }
}
