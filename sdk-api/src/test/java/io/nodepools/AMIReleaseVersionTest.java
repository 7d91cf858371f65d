package io.nodepools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.util.List;
import java.util.Optional;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class AMIReleaseVersionTest {
  @ParameterizedTest
  @CsvSource({
    "1.31.3-20250103, AMAZON_LINUX, 1.31",
    "v1.31-20250103, AMAZON_LINUX, 1.31",
    "1.14.2-1602f3a8, BOTTLEROCKET,",
    "1.14.2-16024398, BOTTLEROCKET,",
    "1.24-2023.02.14, WINDOWS, 1.24",
    "ami-0c099795affa953de, CUSTOM,",
    "1.30.0-9, OTHER,"
  })
  void readsEachForm(String text, AMIReleaseVersion.Family family, String kubernetes) {
    AMIReleaseVersion release = AMIReleaseVersion.parse(text);

    assertThat(release.family()).isEqualTo(family);
    assertThat(release.kubernetesVersion()).isEqualTo(Optional.ofNullable(kubernetes));
    assertThat(release).hasToString(text);
  }

  @Test
  void givesTheVersionAndTheDateApart() {
    AMIReleaseVersion release = AMIReleaseVersion.parse("1.18.8-20201007");

    assertThat(release.version()).contains("1.18.8");
    assertThat(release.suffix()).isEqualTo("20201007");
  }

  @ParameterizedTest
  @CsvSource({
    "1.18.8-20201007, 1.18.9-20201112",
    "1.18.20-20201007, 1.18.25-20201007",
    "1.9.0-20201007, 1.10.0-20201007",
    "1.30.0-20240101, 1.30.0-20240102",
    "1.9.2-ffffffff, 1.14.2-1602f3a8",
    "1.24-2023.02.14, 1.24-2023.10.01"
  })
  void ordersReleasesOfOneFamily(String earlier, String later) {
    AMIReleaseVersion older = AMIReleaseVersion.parse(earlier);
    AMIReleaseVersion newer = AMIReleaseVersion.parse(later);

    assertThat(List.of(older.compareTo(newer), newer.compareTo(older))).containsExactly(-1, 1);
    assertThat(List.of(older.isAtMost(newer), newer.isAtLeast(older), older.isAtLeast(older)))
        .containsOnly(true);
    assertThat(List.of(older.isAtLeast(newer), newer.isAtMost(older))).containsOnly(false);
  }

  @ParameterizedTest
  @CsvSource({
    "1.47.0-1602f3a8, 1.33.0-20250103",
    "1.14.2-1602f3a8, 1.14.2-aaaaaaaa",
    "1.30.0-9, 1.30.0-20240101",
    "ami-0c099795affa953de, ami-0c099795affa953df"
  })
  void sortsButDoesNotDateAPairWithNoOrder(String one, String other) {
    AMIReleaseVersion first = AMIReleaseVersion.parse(one);
    AMIReleaseVersion second = AMIReleaseVersion.parse(other);

    assertThat(first.compareTo(second)).isNotZero();
    assertThatIllegalArgumentException()
        .isThrownBy(() -> first.isAtLeast(second))
        .withMessageContainingAll(one, other);
    assertThatIllegalArgumentException().isThrownBy(() -> first.isAtMost(second));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "1.18.9",
        "a-b",
        "1.30.0-",
        "1-2-3",
        "1.30.0-2024-01",
        "99999999999.1-20240101",
        " 1.30.0-20240101"
      })
  void quotesWhatItCannotRead(String text) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> AMIReleaseVersion.parse(text))
        .withMessageContaining('"' + text + '"');
  }

  @Property(seed = "4")
  void sortingAgreesWithEquality(
      @ForAll("nearReleases") String one, @ForAll("nearReleases") String other) {
    Optional<AMIReleaseVersion> first = AMIReleaseVersion.tryParse(one);
    Optional<AMIReleaseVersion> second = AMIReleaseVersion.tryParse(other);
    if (first.isPresent() && second.isPresent()) {
      assertThat(first.get().compareTo(second.get()))
          .isEqualTo(-second.get().compareTo(first.get()));
      assertThat(first.get().compareTo(second.get()) == 0)
          .isEqualTo(first.hashCode() == second.hashCode());
    }
  }

  @Provide
  Arbitrary<String> nearReleases() {
    return Arbitraries.of("1.2", "v1.2.0", "1.02.3", "1.10", "1.", "ami")
        .flatMap(
            left ->
                Arbitraries.of("-20240101", "-2024.01.01", "-abcdef12", "-9", "-", "")
                    .map(right -> left + right));
  }
}
