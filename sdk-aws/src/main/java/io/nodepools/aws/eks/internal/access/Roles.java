package io.nodepools.aws.eks.internal.access;

import io.nodepools.NodepoolException;
import io.nodepools.aws.eks.internal.GroupStack;
import io.nodepools.aws.eks.internal.Site;
import io.nodepools.aws.internal.Aws;
import io.nodepools.internal.Text;
import io.nodepools.spi.Call;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Stream;

/** IAM roles by their ARNs, and the groups that use one. */
public final class Roles {
  /** The other groups of the cluster that use a role. */
  public record Users(List<GroupStack> selfManaged, List<String> managed) {
    public List<String> names() {
      return Stream.concat(
              selfManaged.stream().flatMap(stack -> stack.group().stream()), managed.stream())
          .toList();
    }
  }

  private Roles() {}

  public static String name(String arn) {
    return arn.substring(arn.lastIndexOf('/') + 1);
  }

  /** aws-auth cannot match a role's path. */
  static String withoutPath(String arn) {
    return arn.replaceFirst(":role/.*/", ":role/");
  }

  static boolean same(String first, String second) {
    return withoutPath(first).equalsIgnoreCase(withoutPath(second));
  }

  public static String inProfile(Call call, Site site, String profile) {
    return findInProfile(call, site, profile)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "iam.profileArn " + profile + " does not exist, or holds no role"));
  }

  /** eksctl's stack names no role if it was given only a profile. */
  public static Optional<String> of(Call call, Site site, GroupStack stack) {
    return stack
        .roleArn()
        .or(
            () ->
                stack
                    .output("InstanceProfileARN")
                    .flatMap(profile -> findInProfile(call, site, profile)));
  }

  public static Users usersBesides(Call call, Site site, String group, String role) {
    List<GroupStack> stacks =
        site.stacks().ofAllGroups(call).values().stream()
            .filter(
                stack ->
                    !stack.isManaged()
                        && !stack.isDeleting()
                        && !stack.status().equals("ROLLBACK_COMPLETE")
                        && !stack.group().equals(Optional.of(group)))
            .filter(stack -> of(call, site, stack).filter(other -> same(other, role)).isPresent())
            .toList();
    Set<String> managed = new ConcurrentSkipListSet<>();
    call.forEach(
        site.nodegroups().names(call),
        name ->
            site.nodegroups()
                .find(call, name)
                .filter(
                    other ->
                        !name.equals(group)
                            && !other.statusAsString().equals("DELETING")
                            && same(other.nodeRole(), role))
                .ifPresent(unused -> managed.add(name)));
    return new Users(stacks, List.copyOf(managed));
  }

  /** Deleting a stack deletes the role that it made, under whichever nodes have it. */
  public static void requireUnshared(Call call, Site site, GroupStack stack, Users users) {
    if (!users.names().isEmpty()
        && site.stacks().resource(call, stack, "NodeInstanceRole").isPresent()) {
      throw new NodepoolException(
          NodepoolException.Code.BLOCKED,
          "Deleting stack "
              + stack.name()
              + " would delete its role, which the nodes of group "
              + Text.some(users.names())
              + " use too; delete those groups first");
    }
  }

  private static Optional<String> findInProfile(Call call, Site site, String profile) {
    return Aws.find(
            call,
            "iam:GetInstanceProfile",
            () ->
                site.iam()
                    .getInstanceProfile(request -> request.instanceProfileName(name(profile))))
        .flatMap(reply -> reply.instanceProfile().roles().stream().findFirst())
        .map(role -> role.arn());
  }
}
