package io.nodepools.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.FormattingStyle;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonElement;
import io.nodepools.internal.files.YamlNode;
import java.io.IOException;
import java.io.StringReader;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Each reader on each way of saving a file, and on each form that could mean two things. */
class SavedFormsTest {
  @TempDir Path directory;

  @ParameterizedTest
  @EnumSource
  void everyFormIsReadAlike(Sample sample) throws IOException {
    for (Form form : Form.values()) {
      if (form.suits(sample)) {
        assertThat(outcome(sample, form.of(sample.text))).as("%s", form).isEqualTo(sample.expected);
      }
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"KUBECONFIG", "EKSCTL", "YAML", "GROUP_VARS", "HOST_VARS"})
  void jsonIndentedWithTabsIsReadAlike(Sample sample) throws IOException {
    JsonElement tree =
        YamlNode.parse("sample", new StringReader(sample.text.replace("spot: no", "spot: 'no'")))
            .get(0)
            .toJson();
    String json =
        new GsonBuilder()
            .setFormattingStyle(FormattingStyle.PRETTY.withIndent("\t"))
            .create()
            .toJson(tree);

    assertThat(outcome(sample, Form.BOM.of(json))).isEqualTo(sample.expected);
  }

  /** The readers take their text in chunks, whose ends must not split a character or a line end. */
  @ParameterizedTest
  @EnumSource(names = {"EKSCTL", "INI"})
  void theEndOfAChunkMayFallAnywhere(Sample sample) throws IOException {
    int before = 1024 - sample.text.replace("\n", "\r\n").indexOf("😀");
    for (int padding = before - 12; padding < before + 4; padding++) {
      assertThat(outcome(sample, Form.BOM.of("#".repeat(padding) + "\n" + sample.text)))
          .isEqualTo(sample.expected);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aValueInAnotherEncodingIsRefused(Sample sample) throws IOException {
    // A block of text is one value, which starts at its key.
    int line = sample.lineOf(sample == Sample.KURATOR ? "cluster-config: |" : "Işık");

    assertRefused(
        sample,
        sample.text.replace("Işık😀", "größe").getBytes(ISO_8859_1),
        line,
        "not UTF-8 text; save it as UTF-8");
  }

  @ParameterizedTest
  @EnumSource
  void theReplacementCharacterIsTextLikeAnyOther(Sample sample) throws IOException {
    for (Charset charset : List.of(UTF_8, UTF_16LE, UTF_16BE)) {
      byte[] saved = ("\uFEFF" + sample.text.replace("😀", "\uFFFD")).getBytes(charset);
      assertThat(outcome(sample, saved)).isEqualTo(sample.expected.replace("😀", "\uFFFD"));
    }
  }

  @ParameterizedTest
  @EnumSource
  void utf16WithoutAMarkIsRefused(Sample sample) throws IOException {
    assertRefused(
        sample,
        sample.text.getBytes(UTF_16LE),
        1,
        "holds a zero byte, as UTF-16 without a byte order mark does");
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "INI")
  void invisibleCharactersAndStrayAliasesAreRefusedInYaml(Sample sample) throws IOException {
    int next = (int) sample.text.lines().count() + 1;

    assertRefused(
        sample,
        Form.CRLF.of(sample.text + "\ta: b\n"),
        next,
        "not valid YAML: a tab stands where only spaces may");
    assertRefused(
        sample,
        Form.CRLF.of(sample.text + "a: \033[0m\n"),
        next,
        "not valid YAML: it holds a control character");
    assertRefused(
        sample, Form.CRLF.of(sample.text + "a: *hunter2\n"), next, "an alias names no anchor");
    assertThat(outcome(sample, Form.CRLF.of(sample.text + "a:\u00A0b\nc: d\n")))
        .contains("line " + next + " has a non-breaking space");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          KUBECONFIG | kind: Config  | apiVersion: v1      | apiVersion is given twice
          KUBECONFIG | TRUE          | 1                   | clusters[1].cluster.insecure-skip-tls-verify must be true or false
          EKSCTL     | maxSize: 2222 | minSize:\\n    2    | nodeGroups[0].minSize is given twice
          EKSCTL     | 2222          | 010                 | nodeGroups[0].maxSize must be a whole number, without a leading zero
          EKSCTL     | 2222          | 1,000               | nodeGroups[0].maxSize must be a whole number
          EKSCTL     | 2222          | ٣                   | nodeGroups[0].maxSize must be a whole number
          EKSCTL     | yes           | y                   | nodeGroups[0].privateNetworking must be true or false
          KOPS       | maxSize: 2222 | role: Master        | spec.role is given twice
          KOPS       | maxSize: 2222 | maxSize: 010        | spec.maxSize must be a whole number, without a leading zero
          KOPS       | maxPods: 2222 | maxPods: 1.5        | spec.kubelet.maxPods must be a whole number
          KOPS       | maxSurge: 2222 | maxSurge: 010      | spec.rollingUpdate.maxSurge must be a whole number, without a leading zero
          KURATOR    | name: shop-cluster-config | {name: a, name: b} | metadata.name is given twice
          """)
  void anAmbiguousFormIsRefused(Sample sample, String from, String to, String cause)
      throws IOException {
    assertRefused(
        sample,
        Form.BOM.of(sample.text.replace(from, to.replace("\\n", "\n"))),
        sample.lineOf(from),
        cause);
  }

  /**
   * The machines got these values from Ansible, so any other reading would describe another
   * cluster.
   */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          YAML       | 010                | 8    | all.vars.site: read as Ansible reads it
          YAML       | 1.30               | 1.3  | all.vars.site: read as Ansible reads it
          GROUP_VARS | 1:30               | 90   | site: read as Ansible reads it
          HOST_VARS  | 010                | 8    | site: read as Ansible reads it
          INI        | 1.30               | 1.3  | site: read as Ansible reads it
          INI        | a\\nsite=b         | b    | site is given twice: the last one counts
          YAML       | a\\n    site: b    | b    | all.vars.site is given twice: the last one counts
          GROUP_VARS | a\\nsite: b        | b    | site is given twice: the last one counts
          HOST_VARS  | a\\nsite: b        | b    | site is given twice: the last one counts
          """)
  void anInventoryReadsAnAmbiguousFormAsAnsibleDoesAndWarns(
      Sample sample, String written, String value, String warning) throws IOException {
    int line = sample.lineOf("site") + (written.contains("\\n") ? 1 : 0);

    assertThat(
            outcome(
                sample, Form.CRLF.of(sample.text.replace("Işık😀", written.replace("\\n", "\n")))))
        .contains("{site=" + value + "}", place(sample, line) + warning);
  }

  @ParameterizedTest
  @CsvSource({
    "YAML, no, false",
    "GROUP_VARS, On, true",
    "INI, no, no",
    "INI, 010, 010",
    "INI, False, false"
  })
  void anInventoryReadsAWordAsAnsibleDoes(Sample sample, String written, String value)
      throws IOException {
    assertThat(outcome(sample, Form.PLAIN.of(sample.text.replace("Işık😀", written))))
        .isEqualTo(sample.expected.replace("Işık😀", value));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INI        | 1.34.3             | 1.30               | , line 8: kube_version
          YAML       | 1.34.3             | 1.30               | , line 3: all.vars.kube_version
          GROUP_VARS | ansible_port: 2222 | kube_version: 1.30 | , line 1: kube_version
          HOST_VARS  | ansible_port: 2222 | kube_version: 1.34 | , line 1: kube_version
          KURATOR    | v1.34.3            | 1.30               | , ConfigMap shop-cluster-config, line 1: kube_version
          """)
  void aVersionThatIsANumberStandsInTheWayOfASpec(
      Sample sample, String from, String to, String place) throws IOException {
    assertThat(outcome(sample, Form.PLAIN.of(sample.text.replace(from, to))))
        .startsWith(sample.reader.refusal())
        .contains("1.30 cannot be told from 1.3", directory.resolve(sample.file) + place);
  }

  private void assertRefused(Sample sample, byte[] bytes, int line, String cause)
      throws IOException {
    assertThat(outcome(sample, bytes))
        .startsWith(sample.reader.refusal())
        .contains(place(sample, line) + cause)
        .doesNotContain("hunter2");
  }

  private String place(Sample sample, int line) {
    return directory.resolve(sample.file) + ", line " + line + ": ";
  }

  private String outcome(Sample sample, byte[] bytes) throws IOException {
    return sample.reader.outcome(sample.save(directory, bytes));
  }
}
