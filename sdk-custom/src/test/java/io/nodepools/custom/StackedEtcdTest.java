package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.NodepoolException.Code;
import io.nodepools.custom.internal.state.Member;
import io.nodepools.custom.internal.state.Transitions;
import io.nodepools.spi.Calls;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When kubeadm runs etcd, an appended control-plane machine is a member that no spec lists. */
class StackedEtcdTest extends OnFakeMachines {
  private static final Variables STACKED = Variables.none().with("etcd_deployment_type", "kubeadm");
  private static final String REFUSAL = "cp2 cannot be removed";

  static Stream<ClusterSpec> spellings() {
    return Stream.of(
        stacked("cp1").build(),
        spec("w1").nodeVariables(STACKED).build(),
        FakeSite.changing(spec("w1"), "cp1", machine -> machine.variables(STACKED)),
        spec("w1").variables(Variables.none().with("etcd_kubeadm_enabled", true)).build(),
        spec("w1")
            .variables(Variables.none().with("etcd_deployment_type", Jinja.of("{{ kind }}")))
            .build());
  }

  private static ClusterSpec.Builder stacked(String... controlPlane) {
    return spec("w1").variables(STACKED).controlPlane(List.of(controlPlane));
  }

  private void givenItHasGrown() {
    site.given(stacked("cp1"));
    site.given(stacked("cp1", "cp2"));
  }

  @ParameterizedTest
  @MethodSource("spellings")
  void anAppendedMachineIsNeverWiped(ClusterSpec one) {
    ClusterSpec two = one.toBuilder().controlPlane(List.of("cp1", "cp2")).build();
    cluster.reconcile(one);
    assertThat(cluster.plan(two).warnings())
        .anyMatch(warning -> warning.contains("needs 2 of its 2 members"));
    cluster.reconcile(two);

    site.assertRefused(Code.UNSUPPORTED, REFUSAL, () -> cluster.reconcile(one));
    assertThat(cluster.plan(two).steps()).isEmpty();
  }

  @Test
  void theRetryOfAFailedInstallationCannotForgetIt() {
    machines.failing.put("w1", "no disk");
    failure(Code.BACKEND_FAILURE, "w1", () -> cluster.reconcile(stacked("cp1").build()));
    machines.failing.clear();

    site.assertRefused(
        Code.UNSUPPORTED, "whether kubeadm runs etcd", () -> cluster.reconcile(spec("w1").build()));
  }

  @Test
  void aDeadOneIsNotGivenUpEither() {
    givenItHasGrown();
    machines.dead.add("cp2");

    site.assertRefused(
        Code.UNSUPPORTED,
        REFUSAL,
        () -> site.reconcile(stacked("cp1"), DeadMachines.builder().addForcedRemoval("cp2")));
  }

  @Test
  void aRemovalThatIsOnRecordAsBegunIsNotCarriedOn() {
    givenItHasGrown();
    site.store.save(
        Calls.on(site.nodes).background(),
        Transitions.withStage(site.state().orElseThrow(), List.of("cp2"), Member.Stage.LEAVING));

    site.assertRefused(
        Code.UNSUPPORTED, REFUSAL, () -> cluster.reconcile(stacked("cp1", "cp2").build()));
  }

  @Test
  void anAppendedMachineKeepsItsDataDirectory() {
    givenItHasGrown();
    Variables moved = Variables.none().with("etcd_data_dir", "/data/etcd");

    site.assertRefused(
        Code.UNSUPPORTED,
        "etcd_data_dir of cp2",
        () ->
            cluster.reconcile(
                FakeSite.changing(stacked("cp1", "cp2"), "cp2", cp2 -> cp2.variables(moved))));
  }

  @ParameterizedTest
  @ValueSource(strings = {"access_ip", "etcd_address", "etcd_access_address"})
  void aMemberKeepsItsAddress(String variable) {
    site.given(spec("w1"));
    Variables moved = Variables.none().with(variable, "127.0.0.99");
    Variables same = Variables.none().with(variable, "127.0.0.11");

    site.assertRefused(
        Code.UNSUPPORTED,
        "the etcd address of cp1",
        () -> cluster.reconcile(FakeSite.changing(spec("w1"), "cp1", cp1 -> cp1.variables(moved))));
    assertThat(
            cluster.plan(FakeSite.changing(spec("w1"), "cp1", cp1 -> cp1.variables(same))).steps())
        .isNotEmpty();
    assertThat(cluster.plan(FakeSite.changing(spec("w1"), "w1", w1 -> w1.variables(moved))).steps())
        .isNotEmpty();
  }

  @Test
  void aMembersAddressIsTheOneThatItsVariablesResultIn() {
    Variables apart = Variables.none().with("access_ip", "127.0.0.99");
    Function<Variables, ClusterSpec> with =
        set -> FakeSite.changing(spec("w1"), "cp1", cp1 -> cp1.variables(set));
    site.given(with.apply(apart).toBuilder());

    assertThat(cluster.plan(with.apply(apart.with("etcd_access_address", "127.0.0.99"))).steps())
        .isNotEmpty();
    for (Variables moved :
        List.of(
            apart.with("etcd_access_address", "127.0.0.11"),
            apart.with("etcd_peer_url", "https://127.0.0.98:2380"))) {
      site.assertRefused(
          Code.UNSUPPORTED, "the etcd address of cp1", () -> cluster.plan(with.apply(moved)));
    }
  }

  @Test
  void theOlderVariableCountsAsTheNewer() {
    site.given(spec("w1").variables(Variables.none().with("etcd_kubeadm_enabled", true)));

    site.assertRefused(
        Code.UNSUPPORTED,
        "etcd_deployment_type of cp1",
        () -> cluster.reconcile(spec("w1").build()));
    assertThat(cluster.reconcile(stacked("cp1").build()).changed()).isTrue();
  }

  @Test
  void aClusterThatHasGrownToAnEvenNumberCanBeAdopted() {
    givenItHasGrown();
    machines.withEtcdData.add("cp2");
    cluster.forget("prod");

    cluster.adopt(stacked("cp1", "cp2").etcd(List.of("cp1")).build());

    site.assertRefused(Code.UNSUPPORTED, REFUSAL, () -> cluster.reconcile(stacked("cp1").build()));
  }
}
