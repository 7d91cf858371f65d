package io.nodepools.internal.autoscale;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.nodepools.internal.Text;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class GroupSpecTest {
  @Test
  void splitsAtTheFirstTwoColonsAndTakesASign() {
    assertThat(GroupSpec.parse("+1:3:a:b")).isEqualTo(new GroupSpec("+1:3:a:b", 1, 3, "a:b"));
    assertThat(GroupSpec.parse("0:0:a").max()).isZero();
  }

  @Test
  void quotesABadSpecAndNamesItsFirstFault() {
    Map.of(
            "1:3", "min:max:name",
            "x:y:a", "as its min",
            " 1:3:a", "as its min",
            "\u0661:3:a", "as its min",
            "1:2147483648:a", "as its max",
            "-1:3:a", "negative min",
            "3:1:", "max below its min",
            "1:3:", "end with a name")
        .forEach(
            (spec, fault) ->
                assertThatIllegalArgumentException()
                    .isThrownBy(() -> GroupSpec.parse(spec))
                    .withMessageContaining('"' + spec + '"')
                    .withMessageContaining(fault));
  }

  @Test
  void anyTextGivesSoundBoundsOrTheDocumentedError() {
    List<String> pieces =
        List.of(":", ":", ":", "0", "7", "-", "+", "9999999999", "é", "\r\n", "\ufeff");
    Random random = new Random(1);
    int accepted = 0;
    for (int round = 0; round < 20_000; round++) {
      String text =
          random.ints(random.nextInt(8), 0, pieces.size()).mapToObj(pieces::get).collect(joining());
      try {
        GroupSpec spec = GroupSpec.parse(text);
        assertThat(spec.min()).isBetween(0, spec.max());
        assertThat(text).endsWith(":" + spec.name());
        accepted++;
      } catch (IllegalArgumentException e) {
        assertThat(e).hasMessageStartingWith("spec " + Text.quote(text));
      }
    }
    assertThat(accepted).isPositive();
  }
}
