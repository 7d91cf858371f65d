package io.nodepools.custom;

import static io.nodepools.custom.FakeSite.failure;
import static io.nodepools.custom.FakeSite.spec;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BadInputTest {
  @TempDir Path directory;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "all",
        "etcd",
        "localhost",
        "w*",
        "W1",
        "w_1",
        "-w",
        "w.",
        "w 1",
        "w1\n",
        "w1,w2",
        "{{ x }}",
        "wörker"
      })
  void refusesNamesThatAreNoPlainHostNames(String name) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Machine.builder(name).publicAddress("127.0.0.2").build())
        .withMessageContaining("machine name");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> DeadMachines.builder().addForcedRemoval(name).build())
        .withMessageContaining("forcedRemovals");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "127.0.0.256",
        "0127.0.0.1",
        "127.1",
        "-oX=y",
        "a b",
        "host:22",
        "{{ x }}",
        "::g"
      })
  void refusesBadAddresses(String address) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Machine.builder("w1").publicAddress(address).build())
        .withMessageContaining("publicAddress");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Machine.builder("w1").privateAddress(address).build())
        .withMessageContaining("privateAddress");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Bastion.builder(address).build())
        .withMessageContaining("bastion.address");
  }

  @Test
  void refusesSpecsThatContradictThemselves() {
    Map<String, ClusterSpec.Builder> cases = new LinkedHashMap<>();
    cases.put("is listed twice", spec().addMachine(FakeSite.machine("w1")));
    cases.put(
        "is also that of machine w1",
        spec().addMachine(Machine.builder("twin").publicAddress("127.0.0.101").build()));
    cases.put("is also that of controlPlaneAddress", spec().controlPlaneAddress("127.0.0.11"));
    ClusterSpec.Builder tunnelled = spec();
    for (int n : List.of(1, 2)) {
      SshAccess jump = SshAccess.builder().bastion(Bastion.builder("127.0.1." + n).build()).build();
      tunnelled.addMachine(
          Machine.builder("far" + n)
              .publicAddress("127.0.2.1")
              .privateAddress("127.0.3." + n)
              .ssh(jump)
              .build());
    }
    cases.put("is also that of machine far1", tunnelled);
    cases.put("odd number", spec().etcd(List.of("cp1", "cp2")));
    cases.put(
        "overlaps serviceCidr 10.1.5.0/24",
        spec().podCidr("10.1.0.0/16").serviceCidr("10.1.5.0/24"));
    cases.put(
        "overlaps serviceCidr 10.1.0.0/16",
        spec().podCidr("10.1.5.0/24").serviceCidr("10.1.0.0/16"));
    cases.put("lies in podCidr", spec().podCidr("127.0.0.0/16"));
    cases.put("must be one of [calico", spec().cni("calicoo"));
    cases.put("kubernetesVersion", spec().kubernetesVersion("latest"));
    cases.put("not among the machines", spec("w77"));
    cases.put(
        "is in two pools",
        spec("w1").addPool(WorkerPool.builder("other").addMachine("w1").build()));
    cases.put("list it in alsoWorkers", spec("cp1"));
    cases.put("at least one machine", spec().controlPlane(List.of()));
    cases.put("is set by the library", spec().variables(Variables.none().with("node", "all")));
    cases.put("https URL", spec().apiEndpoint(URI.create("http://127.0.0.1")));

    cases.forEach(
        (message, spec) ->
            assertThatIllegalArgumentException()
                .isThrownBy(spec::build)
                .withMessageContaining(message));
  }

  @Test
  void refusesAClusterThatTheReleaseCannotInstall() {
    FakeSite site = new FakeSite(directory);

    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "odd number",
        () -> site.cluster.reconcile(spec().controlPlane(List.of("cp1", "cp2")).build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "1.34 up to 1.34.3",
        () -> site.cluster.reconcile(spec().kubernetesVersion("1.34.99").build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "does not have the cni weave",
        () -> site.cluster.reconcile(spec().cni("weave").build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "has no Kubespray 2.99",
        () -> site.cluster.reconcile(spec().kubesprayRelease("2.99").build()));
    site.assertRefused(
        Code.UNSUPPORTED,
        "Cannot detach",
        () ->
            site.cluster.reconcile(
                spec().build(),
                ReconcileOptions.defaults(),
                RunOptions.builder().detach(true).build()));
  }

  @Test
  void refusesByNameWhatCannotChangeInPlace() {
    FakeSite site = new FakeSite(directory);
    site.given(spec("w1"));
    Map<String, ClusterSpec> cases = new LinkedHashMap<>();
    cases.put("cni is calico and cannot become cilium", spec("w1").cni("cilium").build());
    cases.put("podCidr", spec("w1").podCidr("10.1.0.0/16").build());
    cases.put("serviceCidr", spec("w1").serviceCidr("10.1.0.0/16").build());
    cases.put("clusterName", spec("w1").clusterName("other").build());
    cases.put("dnsDomain", spec("w1").dnsDomain("other").build());
    cases.put("controlPlaneAddress", spec("w1").controlPlaneAddress("127.0.0.2").build());
    cases.put(
        "loadBalancerDomainName", spec("w1").loadBalancerDomainName("api.example.com").build());
    cases.put("etcd is [cp1]", spec("w1").etcd(List.of("cp1", "cp2", "cp3")).build());
    cases.put("the role of w1 is worker", spec().controlPlane(List.of("cp1", "w1")).build());
    cases.put("the role of cp1", spec("w1").alsoWorkers(List.of("cp1")).build());
    cases.put(
        "the private address of w1",
        FakeSite.changing(spec("w1"), "w1", machine -> machine.privateAddress("127.0.0.2")));

    cases.forEach(
        (message, spec) ->
            site.assertRefused(Code.UNSUPPORTED, message, () -> site.cluster.reconcile(spec)));
  }

  @Test
  void refusesDowngradesSkipsAndUnknownDeadMachines() {
    FakeSite site = new FakeSite(directory);
    site.given(spec("w1").kubernetesVersion("1.32.5").kubesprayRelease("2.28"));

    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "downgrade",
        () -> site.cluster.reconcile(spec().kubernetesVersion("1.32.4").build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "upgrade to 1.33 first",
        () -> site.cluster.reconcile(spec().kubernetesVersion("1.34").build()));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "can only move to 2.29",
        () -> site.cluster.reconcile(spec().kubernetesVersion("1.33").build()));
    ClusterSpec.Builder same = spec().kubernetesVersion("1.32").kubesprayRelease("2.28");
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "not the exact name",
        () -> site.reconcile(same, DeadMachines.builder().addForcedRemoval("w")));
    site.assertRefused(
        Code.INVALID_ARGUMENT,
        "cp1 cannot be skipped",
        () -> site.reconcile(same, DeadMachines.builder().addSkippedWorker("cp1")));
  }

  @Test
  void refusesAnIncompleteBuilderAndADirectoryThatIsNoCheckout() {
    KubesprayCluster.Builder builder = KubesprayCluster.builder("prod");

    assertThatIllegalArgumentException()
        .isThrownBy(() -> KubesprayCluster.builder("../prod"))
        .withMessageContaining("cluster name");
    assertThatIllegalArgumentException()
        .isThrownBy(builder::build)
        .withMessageContaining("runner must be set");
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                KubesprayCluster.builder("prod")
                    .runner(LocalRunner.in(Path.of("kubespray")))
                    .stateIn(Path.of("state"))
                    .lockExpiry(Duration.ofMinutes(5))
                    .build())
        .withMessageContaining("a directory is locked by the operating system");
    failure(
        Code.CONFIGURATION,
        "has no cluster.yml",
        () ->
            builder
                .runner(LocalRunner.in(directory))
                .stateIn(directory)
                .build()
                .plan(spec().build()));
  }
}
