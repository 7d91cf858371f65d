package io.nodepools.files;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Files are read alike, and refused in the same words, however the JVM is set up. */
class LocalesIT {
  /** Turkish casing, Arabic digits, Thai digits and years; zones far from UTC and off the hour. */
  private static final Map<String, String> ZONES =
      Map.of(
          "tr-TR",
          "Pacific/Kiritimati",
          "ar-EG-u-nu-arab",
          "Asia/Kathmandu",
          "th-TH-u-ca-buddhist-nu-thai",
          "Pacific/Pago_Pago");

  @TempDir Path directory;

  private final ReadingJvm jvm = new ReadingJvm();
  private final List<String> expected = new ArrayList<>();

  @Test
  void theLocaleTheZoneAndTheDefaultCharsetMakeNoDifference() throws Exception {
    for (Sample sample : Sample.values()) {
      for (Form form : List.of(Form.PLAIN, Form.UTF_16_FROM_POWERSHELL, Form.QUOTED_NUMBERS)) {
        expect(
            sample,
            sample.save(directory.resolve(sample + "-" + form), form.of(sample.text)),
            sample.expected);
      }
      String broken =
          sample.save(directory.resolve(sample + "-broken"), sample.text + "\n".repeat(10) + "['");
      assertThat(sample.reader.outcome(broken)).containsPattern(", line [0-9]{2}: ");
      expect(sample, broken, sample.reader.outcome(broken));
    }
    expect(Sample.INI, inventoryWithAGroupBeyondAscii(), Sample.INI.expected);

    List<String> outcomes =
        jvm.run(
            directory,
            Map.of("LC_ALL", "C"),
            "-Dfile.encoding=ISO-8859-9",
            "-Duser.language=tr",
            "-Duser.country=TR");

    assertThat(outcomes).containsExactlyElementsOf(expected);
  }

  private String inventoryWithAGroupBeyondAscii() throws IOException {
    Path variables = Files.createDirectories(directory.resolve("group/group_vars"));
    // Named by its bytes, since this JVM's own locale may have no way to spell it.
    Files.writeString(
        Path.of(URI.create(variables.toUri() + "I%C5%9F%C4%B1k.yml")), Sample.GROUP_VARS.text);
    return Files.writeString(variables.resolveSibling("hosts"), Sample.HOSTS + "[Işık]\nw1\n")
        .toString();
  }

  private void expect(Sample sample, String path, String outcome) {
    ZONES.forEach(
        (locale, zone) -> {
          jvm.add(sample.reader, path, locale, zone);
          expected.add(outcome);
        });
  }
}
