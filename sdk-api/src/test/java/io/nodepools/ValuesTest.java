package io.nodepools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNullPointerException;

import io.nodepools.internal.KubernetesVersion;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

class ValuesTest {
  private static NodepoolOptions.Builder<String> pool() {
    return NodepoolOptions.builder("web", "spec").size(Size.of(1));
  }

  private static Arguments bad(String expected, ThrowingCallable build) {
    return Arguments.of(expected, build);
  }

  static Stream<Arguments> malformed() {
    DrainOptions somePods = DrainOptions.builder().podSelector("app=web").build();
    return Stream.of(
        bad("name \"\"", () -> pool().name("").build()),
        bad("name \"a/b\"", () -> pool().name("a/b").build()),
        bad("name \"web\\n\"", () -> pool().name("web\n").build()),
        bad("name \"a,b=c\"", () -> Change.delete("a,b=c")),
        bad("size must be set", () -> NodepoolOptions.builder("web", "spec").build()),
        bad("size.desired -1", () -> Size.of(-1)),
        bad("size.min 3", () -> Size.of(3, 2, 5)),
        bad("size.max 1", () -> Size.of(0, 2, 1)),
        bad("labels key \"a b\"", () -> pool().putLabel("a b", "c").build()),
        bad("labels key \"Example.com/a\"", () -> pool().putLabel("Example.com/a", "c").build()),
        bad("labels key \"a/b/c\"", () -> pool().putLabel("a/b/c", "c").build()),
        bad("labels[a] \"-x\"", () -> pool().putLabel("a", "-x").build()),
        bad("labels[a]", () -> pool().putLabel("a", "x".repeat(64)).build()),
        bad("taint key", () -> Taint.parse("=v:NoSchedule")),
        bad("taint value", () -> Taint.parse("k=a=b:NoSchedule")),
        bad("taint effect \"noschedule\"", () -> Taint.parse("k:noschedule")),
        bad("taint \"k=v\"", () -> Taint.parse("k=v")),
        bad(
            "taints k=a:NoSchedule",
            () ->
                pool()
                    .addTaint(Taint.parse("k=a:NoSchedule"))
                    .addTaint(Taint.parse("k=b:NoSchedule"))
                    .build()),
        bad(
            "removedLabels \"a\"",
            () -> UpdateOptions.builder().putLabel("a", "b").addRemovedLabel("a").build()),
        bad(
            "kubernetesVersion \"latest\"",
            () -> UpgradeOptions.builder().kubernetesVersion("latest").build()),
        bad("parallel 0", () -> DrainOptions.builder().parallel(0).build()),
        bad(
            "maxGracePeriod",
            () -> DrainOptions.builder().maxGracePeriod(Duration.ofMillis(500)).build()),
        bad("podSelector", () -> DrainOptions.builder().podSelector(" ").build()),
        bad("timeout", () -> RunOptions.builder().timeout(Duration.ZERO).build()),
        bad(
            "maxUnavailable",
            () -> RolloutOptions.builder().maxSurge(Amount.percent(0)).maxUnavailable(0).build()),
        bad("percent 101", () -> Amount.parse("101%")),
        bad("namespace", () -> LockOptions.builder().namespace("Kube_System").build()),
        bad("nodes []", () -> Change.removeNodes("web", List.of())),
        bad("node \"web-*\"", () -> NodeSelection.named(List.of("web-*"))),
        bad("node \"..\"", () -> NodeSelection.named(List.of(".."))),
        bad("podSelector does not apply", () -> Change.delete("web").withDrain(somePods)),
        bad(
            "withRollout does not apply",
            () -> Change.scale("web", 1).withRollout(RolloutOptions.defaults())),
        bad("withoutDrain does not apply", () -> Change.drain("web", somePods).withoutDrain()),
        bad(
            "withDrain does not apply",
            () -> Change.create(pool().build()).withDrain(DrainOptions.defaults())));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("malformed")
  void aMalformedValueFailsNamingItsField(String expected, ThrowingCallable build) {
    assertThatIllegalArgumentException().isThrownBy(build).withMessageContaining(expected);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"a:NoSchedule", "example.com/gpu=true:NoExecute", "a=1.10:PreferNoSchedule"})
  void aTaintPrintsAsItWasWritten(String text) {
    assertThat(Taint.parse(text)).hasToString(text);
  }

  @Test
  void anUpdateReplacesATaintOfTheSameKeyAndEffectAndIsThenDone() {
    UpdateOptions update =
        UpdateOptions.builder()
            .addTaint(Taint.parse("a=new:NoSchedule"))
            .addRemovedTaint("b")
            .build();
    List<Taint> taints =
        Stream.of("a=old:NoSchedule", "a:NoExecute", "b:NoSchedule", "b:NoExecute")
            .map(Taint::parse)
            .toList();

    assertThat(update.applyToTaints(taints))
        .map(Taint::toString)
        .containsExactly("a:NoExecute", "a=new:NoSchedule");
    assertThat(update.changes(Map.of(), update.applyToTaints(taints))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({
    "v1.34.2, 1.34, v1.34.2",
    "1.34.2, 1.34.3, 1.34.3",
    "1.34, 1.34.0, 1.34",
    "1.9, 1.10, 1.10",
    "fake, 1.34, 1.34"
  })
  void anUpgradeToAMinorKeepsThePatchThatThePoolHas(
      String current, String wanted, String expected) {
    assertThat(KubernetesVersion.afterUpgrade(Optional.of(current), Optional.of(wanted)))
        .contains(expected);
  }

  @Test
  void aFailureShowsTenBlockersAndKeepsThemAll() {
    List<Blocker> blockers =
        IntStream.range(0, 12)
            .mapToObj(
                index -> Blocker.builder(Blocker.Kind.BUDGET, "no room").pod("a/p" + index).build())
            .toList();
    NodepoolException failure =
        new NodepoolException(NodepoolException.Code.BLOCKED, "Stuck", blockers);

    assertThat(failure)
        .hasMessageContainingAll("pod a/p9: no room", "and 2 more")
        .hasMessageNotContaining("p10");
    assertThat(failure.blockers()).isEqualTo(blockers);
  }

  @Test
  void aChangeIsAValueThatShowsAWaivedDrain() {
    assertThat(Change.scale("web", 2))
        .isEqualTo(Change.scale("web", 2))
        .hasSameHashCodeAs(Change.scale("web", 2))
        .isNotEqualTo(Change.scale("web", 2).withoutDrain());
    assertThat(Change.delete("web").withoutDrain()).hasToString("delete pool web, without a drain");
    assertThat(NodeSelection.matching("a=b"))
        .isEqualTo(NodeSelection.matching("a=b"))
        .isNotEqualTo(NodeSelection.matching("a=c"));
    assertThatNullPointerException()
        .isThrownBy(() -> Change.uncordon("web", null))
        .withMessage("scope");
  }
}
