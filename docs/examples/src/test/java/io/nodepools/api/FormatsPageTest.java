package io.nodepools.api;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.InputStream;
import java.nio.file.Files;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;

/**
 * The labels, annotations and tags in the code are those that docs/formats.md promises, so that
 * none is added, renamed or dropped unseen.
 */
class FormatsPageTest {
  private static final Pattern KEY = Pattern.compile("[a-z.]*nodepools\\.io/[a-z0-9-]+");

  /** Users write the first on their pods, and the second is only ever in memory. */
  private static final Set<String> NOT_STORED =
      Set.of("nodepools.io/never-ready", "autoscaler.nodepools.io/backend-machine-type");

  @Test
  void thePageHasEveryKeyOfTheCodeAndNoOther() throws Exception {
    Set<String> inCode = new TreeSet<>();
    for (String module : Project.MODULES) {
      // Classes, since the compiler has joined each key with its prefix.
      for (String name : Project.typeNames(module)) {
        try (InputStream in =
            getClass().getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
          inCode.addAll(keysIn(new String(in.readAllBytes(), ISO_8859_1)));
        }
      }
    }
    inCode.removeAll(NOT_STORED);

    assertThat(keysIn(Files.readString(Project.ROOT.resolve("docs/formats.md"))))
        .contains("nodepools.io/cordoned")
        .containsExactlyInAnyOrderElementsOf(inCode);
  }

  private static Set<String> keysIn(String text) {
    return KEY.matcher(text).results().map(MatchResult::group).collect(toSet());
  }
}
