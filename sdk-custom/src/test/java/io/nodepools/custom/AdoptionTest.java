package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException.Code;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A wrong role on record would have the next playbook build a second etcd or control plane. */
class AdoptionTest extends OnFakeMachines {
  @Test
  void theEtcdMembersMustBeThoseThatHoldItsData() {
    ClusterSpec.Builder apart = spec("w1").addMachine(FakeSite.machine("e1")).etcd(List.of("e1"));
    site.given(apart);
    cluster.forget("prod");

    failure(Code.CONFLICT, "cp1 has no etcd data", () -> cluster.adopt(spec("w1").build()));
    machines.withEtcdData.add("w1");
    failure(Code.CONFLICT, "w1 has etcd data", () -> cluster.adopt(apart.build()));
    assertThat(cluster.status()).isEmpty();

    machines.withEtcdData.remove("w1");
    machines.dead.add("e1");
    failure(Code.BLOCKED, "node e1: it is unreachable", () -> cluster.adopt(apart.build()));
    machines.dead.remove("e1");
    machines.dead.add("w1");
    assertThat(cluster.adopt(apart.build()).changed()).isTrue();
  }

  @Test
  void aWorkerDoesNotPassForAControlPlaneMachine() {
    site.nodes.addNode("cp1", Map.of("node-role.kubernetes.io/control-plane", ""));
    site.given(spec("w1"));
    cluster.forget("prod");

    failure(
        Code.CONFLICT,
        "control plane lacks w1",
        () ->
            cluster.adopt(spec().controlPlane(List.of("cp1", "w1")).etcd(List.of("cp1")).build()));
  }
}
