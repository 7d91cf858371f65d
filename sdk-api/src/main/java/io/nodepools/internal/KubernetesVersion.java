package io.nodepools.internal;

import java.util.Optional;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A version such as {@code 1.34} or {@code v1.34.3-eks-1}. A missing patch matches any patch. */
public record KubernetesVersion(int major, int minor, OptionalInt patch) {
  private static final Pattern FORM =
      Pattern.compile("v?([0-9]{1,4})\\.([0-9]{1,4})(?:\\.([0-9]{1,4})(?:[-+][0-9A-Za-z.+-]+)?)?");

  /** Reads what a node or server reports, which need not be a version at all. */
  public static Optional<KubernetesVersion> tryParse(String text) {
    Matcher parts = FORM.matcher(text);
    if (!parts.matches()) {
      return Optional.empty();
    }
    String patch = parts.group(3);
    return Optional.of(
        new KubernetesVersion(
            Integer.parseInt(parts.group(1)),
            Integer.parseInt(parts.group(2)),
            patch == null ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(patch))));
  }

  public static KubernetesVersion parse(String text) {
    Optional<KubernetesVersion> version = tryParse(text);
    Checks.that(version.isPresent(), "kubernetesVersion", text, "must look like 1.34 or 1.34.3");
    return version.orElseThrow();
  }

  /** The version that a pool at {@code current} has after an upgrade to {@code wanted}. */
  public static Optional<String> afterUpgrade(Optional<String> current, Optional<String> wanted) {
    if (wanted.isEmpty()) {
      return current;
    }
    KubernetesVersion target = parse(wanted.get());
    boolean there = current.flatMap(KubernetesVersion::tryParse).filter(target::covers).isPresent();
    return there ? current : wanted;
  }

  public int minorsAhead(KubernetesVersion other) {
    return (major - other.major) * 10_000 + minor - other.minor;
  }

  public boolean isOlderThan(KubernetesVersion other) {
    int minors = minorsAhead(other);
    return minors < 0 || (minors == 0 && patch.orElse(Integer.MAX_VALUE) < other.patch.orElse(0));
  }

  /** The form that a kubelet reports. */
  public String kubeletVersion() {
    return "v" + major + "." + minor + "." + patch.orElse(0);
  }

  private boolean covers(KubernetesVersion other) {
    return minorsAhead(other) == 0
        && (patch.isEmpty() || patch.getAsInt() == other.patch.orElse(0));
  }

  @Override
  public String toString() {
    return major + "." + minor + (patch.isPresent() ? "." + patch.getAsInt() : "");
  }
}
