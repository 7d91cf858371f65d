package io.nodepools.api;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** All other tests run on the class path, where a descriptor has no effect. */
class ModuleDescriptorsTest {
  @ParameterizedTest
  @ValueSource(strings = {"sdk-api", "sdk-aws", "sdk-custom", "sdk-testkit", "sdk-virtual"})
  void exportsExactlyThePublicPackages(String module) throws IOException {
    assertThat(found("exports (\\S+);", descriptor(module)))
        .hasSameElementsAs(Project.apiTypes(module).stream().map(Class::getPackageName).toList());
  }

  @ParameterizedTest
  @ValueSource(strings = {"sdk-aws", "sdk-custom", "sdk-testkit", "sdk-virtual"})
  void opensWhatJsonFormatReflectsOn(String module) throws IOException {
    List<String> opened = found("opens (\\S+) to\\s+io.nodepools[,;]", descriptor(module));
    for (Path file : Project.filesUnder(Project.sourcesOf(module), ".java")) {
      String source = Files.readString(file);
      for (String type : found("JsonFormat\\.of\\(\\s*(\\w+)\\.class", source)) {
        List<String> imported = found("import (\\S+)\\." + type + ";", source);
        assertThat(opened)
            .as(type)
            .containsAll(imported.isEmpty() ? found("(?m)^package (\\S+);", source) : imported);
      }
    }
  }

  private static String descriptor(String module) throws IOException {
    return Files.readString(Project.sourcesOf(module).resolve("module-info.java"));
  }

  private static List<String> found(String regex, String text) {
    return Pattern.compile(regex).matcher(text).results().map(match -> match.group(1)).toList();
  }
}
