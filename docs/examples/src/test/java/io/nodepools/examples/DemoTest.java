package io.nodepools.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class DemoTest {
  static void assertTellsTheWholeStory(Consumer<PrintStream> demo) {
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    demo.accept(new PrintStream(printed, true, UTF_8));

    assertThat(printed.toString(UTF_8))
        .containsSubsequence(
            "Plan: create pool",
            "Done: create pool",
            "READY   3/3",
            "READY   2/2",
            "(BLOCKED)",
            "can never allow an eviction",
            "Evicted",
            "Done: upgrade pool",
            "1.34",
            "Deleted");
  }

  @Test
  void runsInMemory() {
    assertTellsTheWholeStory(Demo::inMemory);
  }
}
