package io.nodepools.aws.eks.internal.pool;

import static java.util.stream.Collectors.joining;

import io.nodepools.AMIReleaseVersion;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.eks.model.Nodegroup;
import software.amazon.awssdk.services.eks.model.Update;
import software.amazon.awssdk.services.eks.model.UpdateNodegroupVersionRequest;
import software.amazon.awssdk.services.eks.model.UpdateParam;
import software.amazon.awssdk.services.eks.model.UpdateParamType;
import software.amazon.awssdk.services.eks.model.UpdateType;

/**
 * What an upgrade of a managed group sends, and later confirms.
 *
 * @param minor absent only for a custom image; were it left out, EKS would take the cluster's
 * @param release the caller's
 * @param latest the latest release that AWS publishes for that version
 */
record VersionTarget(
    Optional<String> minor,
    Optional<AMIReleaseVersion> release,
    Optional<AMIReleaseVersion> latest,
    Optional<String> templateVersion,
    boolean force) {
  VersionTarget withTemplateVersion(long version) {
    return new VersionTarget(minor, release, latest, Optional.of(Long.toString(version)), force);
  }

  /** Says in what the group is not as asked. */
  Optional<String> shortfall(Nodegroup group) {
    return minor
        .filter(wanted -> !wanted.equals(group.version()))
        .map(wanted -> "is at Kubernetes " + group.version() + " rather than " + wanted)
        .or(
            () ->
                release
                    .filter(wanted -> !isRelease(wanted, group.releaseVersion()))
                    .map(
                        wanted ->
                            "has release " + group.releaseVersion() + " rather than " + wanted))
        .or(
            () ->
                templateVersion
                    .filter(wanted -> !wanted.equals(group.launchTemplate().version()))
                    .map(
                        wanted ->
                            "has launch template version "
                                + group.launchTemplate().version()
                                + " rather than "
                                + wanted));
  }

  /** Whether a running update leads here. */
  boolean isGoalOf(Update update, Nodegroup group) {
    Function<UpdateParamType, Optional<String>> asked =
        type ->
            update.params().stream()
                .filter(param -> param.type() == type)
                .map(UpdateParam::value)
                .findFirst();
    return update.type() == UpdateType.VERSION_UPDATE
        && minor.stream()
            .allMatch(
                wanted ->
                    wanted.equals(asked.apply(UpdateParamType.VERSION).orElse(group.version())))
        && release.stream()
            .allMatch(
                wanted ->
                    isRelease(
                        wanted,
                        asked
                            .apply(UpdateParamType.RELEASE_VERSION)
                            .orElse(group.releaseVersion())))
        && templateVersion.stream()
            .allMatch(
                wanted ->
                    wanted.equals(
                        asked
                            .apply(UpdateParamType.LAUNCH_TEMPLATE_VERSION)
                            .orElse(group.launchTemplate().version())));
  }

  void fill(UpdateNodegroupVersionRequest.Builder request, Nodegroup group) {
    minor.ifPresent(request::version);
    release.ifPresent(wanted -> request.releaseVersion(wanted.toString()));
    templateVersion.ifPresent(
        version ->
            request.launchTemplate(
                template -> template.id(group.launchTemplate().id()).version(version)));
    request.force(force);
  }

  @Override
  public String toString() {
    return Stream.of(
                minor.map(wanted -> "Kubernetes " + wanted),
                release.or(() -> latest).map(wanted -> "release " + wanted),
                templateVersion.map(wanted -> "launch template version " + wanted))
            .flatMap(Optional::stream)
            .collect(joining(", "))
        + (force ? ", by force" : "");
  }

  private static boolean isRelease(AMIReleaseVersion wanted, @Nullable String text) {
    return Optional.ofNullable(text)
        .flatMap(AMIReleaseVersion::tryParse)
        .equals(Optional.of(wanted));
  }
}
