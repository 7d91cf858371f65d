package io.nodepools.custom.internal.state;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Size;
import io.nodepools.custom.Jinja;
import io.nodepools.custom.Variables;
import io.nodepools.internal.SystemTime;
import io.nodepools.internal.engine.Calls;
import io.nodepools.spi.Call;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateJsonTest {
  private static final String FIXTURE = fixture();

  @Test
  void readsFormatOneAndWritesItBack() {
    ClusterState state = read(FIXTURE);

    assertThat(state.spec().controlPlane()).containsExactly("cp2", "cp1");
    assertThat(state.member("cp1"))
        .isEqualTo(new Member(Member.Stage.DRAINING, "1.34.3", true, Member.NOTHING_DROPPED));
    assertThat(state.member("w1").dropped().removedTaints()).containsExactly("gone");
    assertThat(state.pool("web").size()).isEqualTo(Size.of(1, 2, 5));
    assertThat(state.running().orElseThrow().title()).isEqualTo("join w2");
    assertThat(state.spec().variables().asMap())
        .containsEntry("template", Jinja.of("{{ ip }}"))
        .containsEntry("text", "größer {{ literal }}");
    assertThat(StateJson.parse(StateJson.write(state).toString()))
        .isEqualTo(StateJson.parse(FIXTURE));
    assertThat(state.toString()).doesNotContain("not-a-real-token", "literal");
  }

  @Test
  void refusesALaterFormat() {
    assertThatThrownBy(() -> read(FIXTURE.replace("\"format\": 1", "\"format\": 2")))
        .hasMessageContaining("its format")
        .hasMessageContaining("is not 1");
  }

  @Test
  void aDirectoryIsPrivateAndReadsAFileThatAnEditorSaved(@TempDir Path parent) throws IOException {
    DirectoryStore store = new DirectoryStore(parent, "prod", "test");
    Call call = Calls.background(new SystemTime());
    Path file = parent.resolve("prod/state.json");

    store.save(call, read(FIXTURE));

    assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
        .isEqualTo("rw-------");
    Files.writeString(file, "\uFEFF" + Files.readString(file).replace("\n", "\r\n"));
    assertThat(store.load(call)).contains(read(FIXTURE));
    Files.writeString(file, "");
    assertThatThrownBy(() -> store.load(call)).hasMessageContaining("state.json cannot be read");
  }

  @Property(tries = 500, seed = "1")
  void damageIsAConfigurationErrorAndNothingElse(@ForAll long seed) {
    Random random = new Random(seed);
    List<MatchResult> values =
        Pattern.compile("\"[^\"]*\"|[0-9]+|true|\\[[^\\[\\]]*]|\\{[^{}]*}")
            .matcher(FIXTURE)
            .results()
            .toList();
    MatchResult value = values.get(random.nextInt(values.size()));
    List<String> others =
        List.of(
            "",
            "null",
            "\"\"",
            "\"x\\u0000\"",
            "-1",
            "1e999",
            "99999999999999999999",
            "[]",
            "[[1]]",
            "{}",
            "{\"a\": []}",
            "[".repeat(5000));
    try {
      ClusterState state =
          read(
              FIXTURE.substring(0, value.start())
                  + others.get(random.nextInt(others.size()))
                  + FIXTURE.substring(value.end()));
      assertThat(read(StateJson.write(state).toString())).isEqualTo(state);
    } catch (NodepoolException e) {
      assertThat(e.code()).isEqualTo(Code.CONFIGURATION);
    }
  }

  @Property(tries = 200, seed = "2")
  void anyVariableSurvivesTheStore(
      @ForAll String text, @ForAll long whole, @ForAll double fraction) {
    Variables variables =
        Variables.none()
            .with("text", text)
            .with("nested", Map.of("k" + text, List.of(whole, fraction, Jinja.of(text))));
    ClusterState state = read(FIXTURE);
    ClusterState changed =
        state.toBuilder().spec(state.spec().toBuilder().variables(variables).build()).build();

    assertThat(read(StateJson.write(changed).toString())).isEqualTo(changed);
  }

  private static ClusterState read(String text) {
    return StateJson.read("the test", () -> StateJson.parse(text));
  }

  private static String fixture() {
    try (InputStream in = StateJsonTest.class.getResourceAsStream("/state/format-1.json")) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
