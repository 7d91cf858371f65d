package io.nodepools;

import static java.util.Objects.requireNonNullElse;

import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import java.util.Comparator;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.semver4j.Semver;

/**
 * The release of an EKS machine image, as EKS reports it.
 *
 * <p>{@link #compareTo} sorts any releases, by family, version and then suffix. That is not always
 * their order in time, so {@link #isAtLeast} and {@link #isAtMost} refuse a pair that has none.
 */
public final class AMIReleaseVersion implements Comparable<AMIReleaseVersion> {
  private static final int LONGEST = 128;
  private static final Pattern FORM =
      Pattern.compile(
          "v?([0-9]{1,6})\\.([0-9]{1,6})(?:\\.([0-9]{1,6}))?-([0-9A-Za-z][0-9A-Za-z.]*)");
  private static final Pattern IMAGE_ID = Pattern.compile("ami-[0-9a-f]{8,17}");
  private static final Pattern DATE =
      Pattern.compile("20[0-9]{2}(0[1-9]|1[0-2])(0[1-9]|[12][0-9]|3[01])");
  private static final Pattern DOTTED_DATE = Pattern.compile("[0-9]{4}\\.[0-9]{2}\\.[0-9]{2}");
  private static final Pattern COMMIT = Pattern.compile("[0-9a-f]{7,40}");
  private static final Comparator<AMIReleaseVersion> ORDER =
      Comparator.comparing(AMIReleaseVersion::family)
          .thenComparing(release -> release.version)
          .thenComparing(AMIReleaseVersion::suffix);

  /** The kind of image, as far as the form of its release tells. */
  public enum Family {
    /** The Kubernetes version and a date: {@code 1.31.3-20250103}. */
    AMAZON_LINUX,
    /** The version of the operating system and a commit: {@code 1.14.2-1602f3a8}. */
    BOTTLEROCKET,
    /** The Kubernetes minor version and a dotted date: {@code 1.24-2023.02.14}. */
    WINDOWS,
    /** The id of a custom image: {@code ami-0c099795affa953de}. */
    CUSTOM,
    /** A version with a suffix of no known form. */
    OTHER
  }

  private final String text;
  private final Family family;
  private final Semver version;
  private final String suffix;

  private AMIReleaseVersion(String text, Family family, Semver version, String suffix) {
    this.text = text;
    this.family = family;
    this.version = version;
    this.suffix = suffix;
  }

  /**
   * Reads a release.
   *
   * @throws IllegalArgumentException quoting text that is none
   */
  public static AMIReleaseVersion parse(String text) {
    Optional<AMIReleaseVersion> release = tryParse(text);
    Checks.that(
        release.isPresent(),
        "releaseVersion",
        text,
        "must look like 1.31.3-20250103, 1.14.2-1602f3a8, 1.24-2023.02.14 or"
            + " ami-0c099795affa953de");
    return release.orElseThrow();
  }

  /** Reads a release, and returns nothing for text that is none. */
  public static Optional<AMIReleaseVersion> tryParse(String text) {
    if (IMAGE_ID.matcher(text).matches()) {
      return Optional.of(new AMIReleaseVersion(text, Family.CUSTOM, Semver.ZERO, text));
    }
    Matcher parts = FORM.matcher(text);
    if (text.length() > LONGEST || !parts.matches()) {
      return Optional.empty();
    }
    Semver version =
        new Semver(
            Integer.parseInt(parts.group(1))
                + "."
                + Integer.parseInt(parts.group(2))
                + "."
                + Integer.parseInt(requireNonNullElse(parts.group(3), "0")));
    return Optional.of(
        new AMIReleaseVersion(text, familyOf(parts.group(4)), version, parts.group(4)));
  }

  /** The kind of image. */
  public Family family() {
    return family;
  }

  /** The part before the dash, as three numbers; nothing for a custom image. */
  public Optional<String> version() {
    return family == Family.CUSTOM ? Optional.empty() : Optional.of(version.getVersion());
  }

  /** The date or commit; the whole id for a custom image. */
  public String suffix() {
    return suffix;
  }

  /** The Kubernetes minor version, such as {@code 1.31}, where the release tells it. */
  public Optional<String> kubernetesVersion() {
    return isDated()
        ? Optional.of(version.getMajor() + "." + version.getMinor())
        : Optional.empty();
  }

  /** Whether one of the two is known to be the later, or they are the same. */
  public boolean isOrderedWith(AMIReleaseVersion other) {
    return equals(other)
        || (family == other.family && (isDated() || !version.equals(other.version)));
  }

  /**
   * Whether this is that release or a later one.
   *
   * @throws IllegalArgumentException if the two have no order in time
   */
  public boolean isAtLeast(AMIReleaseVersion other) {
    Checks.that(
        isOrderedWith(other),
        "release",
        text,
        "is neither older nor newer than " + Text.quote(other.text));
    return compareTo(other) >= 0;
  }

  /**
   * Whether this is that release or an earlier one.
   *
   * @throws IllegalArgumentException if the two have no order in time
   */
  public boolean isAtMost(AMIReleaseVersion other) {
    return other.isAtLeast(this);
  }

  @Override
  public int compareTo(AMIReleaseVersion other) {
    return Integer.signum(ORDER.compare(this, other));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof AMIReleaseVersion release && compareTo(release) == 0;
  }

  @Override
  public int hashCode() {
    return Objects.hash(version.getVersion(), suffix);
  }

  /** Returns the text that was read. */
  @Override
  public String toString() {
    return text;
  }

  private boolean isDated() {
    return family == Family.AMAZON_LINUX || family == Family.WINDOWS;
  }

  /** A commit may consist of digits alone, so only a plausible date is taken for one. */
  private static Family familyOf(String suffix) {
    if (DATE.matcher(suffix).matches()) {
      return Family.AMAZON_LINUX;
    }
    if (DOTTED_DATE.matcher(suffix).matches()) {
      return Family.WINDOWS;
    }
    return COMMIT.matcher(suffix).matches() ? Family.BOTTLEROCKET : Family.OTHER;
  }
}
