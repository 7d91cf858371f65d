package io.nodepools.aws.eks.internal.pool;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.aws.eks.internal.GroupStack;
import io.nodepools.aws.eks.internal.Site;
import io.nodepools.aws.eks.internal.Stacks;
import io.nodepools.aws.internal.Aws;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Json;
import io.nodepools.spi.Call;
import io.nodepools.spi.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import software.amazon.awssdk.services.cloudformation.CloudFormationClient;
import software.amazon.awssdk.services.cloudformation.model.ChangeAction;
import software.amazon.awssdk.services.cloudformation.model.ChangeSetStatus;
import software.amazon.awssdk.services.cloudformation.model.ChangeSetType;
import software.amazon.awssdk.services.cloudformation.model.DescribeChangeSetResponse;
import software.amazon.awssdk.services.cloudformation.model.ExecutionStatus;
import software.amazon.awssdk.services.cloudformation.model.Parameter;
import software.amazon.awssdk.services.cloudformation.model.Replacement;

/** Upgrades a managed group through eksctl's stack, so that the stack stays true. */
final class StackUpgrade {
  private static final String GROUP = "ManagedNodeGroup";
  private static final String FORCE = "ForceUpdateEnabled";

  private final Site site;
  private final GroupStack stack;
  private Optional<String> executed = Optional.empty();

  StackUpgrade(Site site, GroupStack stack) {
    this.site = site;
    this.stack = stack;
  }

  /**
   * Returns no steps if the template says all this already, so that only the API can bring the
   * group into line.
   */
  List<Step> steps(Call call, VersionTarget target) {
    if (stack.hasFailed()) {
      throw site.stacks().failed(call, stack);
    }
    JsonObject template = template(call);
    Checks.that(
        target.templateVersion().isEmpty() || !Json.at(template, "Resources").has("LaunchTemplate"),
        "launchTemplateVersion",
        target.templateVersion().orElse(""),
        "does not apply to stack " + stack.name() + ", which holds its own launch template");
    if (withVersion(template.deepCopy(), target).equals(template)) {
      return List.of();
    }
    List<Step> steps = new ArrayList<>();
    // Force that an earlier upgrade left on would take this one past the budgets too.
    if (Json.isTrue(properties(template), FORCE) != target.force()) {
      steps.add(
          Step.attended(
              "Turn force "
                  + (target.force() ? "on" : "off")
                  + " in stack "
                  + stack.name()
                  + ", which CloudFormation takes only on its own",
              run -> {
                JsonObject forced = template(run);
                properties(forced).addProperty(FORCE, target.force());
                apply(run, forced);
                run.await("the stack is updated", () -> progress(run));
              }));
    }
    steps.add(
        Step.of(
            "Move the group to " + target + ", by a change set of stack " + stack.name(),
            run -> apply(run, withVersion(template(run), target))));
    return steps;
  }

  Optional<String> busy(Call call) {
    return site.stacks().require(call, stack.id()).pending();
  }

  /** Says that the change set is under way, and throws the stack's cause if it was rolled back. */
  Optional<String> progress(Call call) {
    GroupStack now = site.stacks().require(call, stack.id());
    if (executed.isEmpty() || now.isBusy()) {
      return now.pending();
    }
    if (!executed.get().equals(now.stack().changeSetId())) {
      ExecutionStatus status = describe(call, executed.get()).executionStatus();
      if (status == ExecutionStatus.AVAILABLE || status == ExecutionStatus.EXECUTE_IN_PROGRESS) {
        return Optional.of("the change set has not begun");
      }
    }
    if (!now.status().equals("UPDATE_COMPLETE")) {
      throw site.stacks().failed(call, now);
    }
    return Optional.empty();
  }

  /** The version and the release move together, since either would hold the other back. */
  private static JsonObject withVersion(JsonObject template, VersionTarget target) {
    JsonObject group = properties(template);
    target
        .minor()
        .ifPresent(
            minor -> {
              group.addProperty("Version", minor);
              target
                  .release()
                  .or(target::latest)
                  .ifPresentOrElse(
                      release -> group.addProperty("ReleaseVersion", release.toString()),
                      () -> group.remove("ReleaseVersion"));
            });
    target
        .templateVersion()
        .ifPresent(version -> Json.at(group, "LaunchTemplate").addProperty("Version", version));
    return template;
  }

  private void apply(Call call, JsonObject template) {
    CloudFormationClient client = site.stacks().client();
    String token = Stacks.token();
    String id =
        Aws.write(
                call,
                "cloudformation:CreateChangeSet",
                () ->
                    client.createChangeSet(
                        request -> {
                          request
                              .stackName(stack.id())
                              .changeSetName(token)
                              .clientToken(token)
                              .changeSetType(ChangeSetType.UPDATE)
                              .templateBody(template.toString())
                              .tags(stack.stack().tags())
                              .capabilitiesWithStrings(stack.stack().capabilitiesAsStrings())
                              .parameters(
                                  stack.stack().parameters().stream()
                                      .map(
                                          old ->
                                              Parameter.builder()
                                                  .parameterKey(old.parameterKey())
                                                  .usePreviousValue(true)
                                                  .build())
                                      .toList());
                          site.policy().cloudFormationRole().ifPresent(request::roleARN);
                        }))
            .id();
    call.await(
        "the change set is ready",
        () ->
            Optional.of(describe(call, id).statusAsString())
                .filter(status -> status.matches("CREATE_(PENDING|IN_PROGRESS)")));
    DescribeChangeSetResponse changeSet = describe(call, id);
    Optional<String> objection =
        changeSet.status() == ChangeSetStatus.CREATE_COMPLETE
            ? surprise(changeSet)
            : Optional.of("failed: " + changeSet.statusReason());
    if (objection.isPresent()) {
      Aws.delete(
          call,
          "cloudformation:DeleteChangeSet",
          () -> client.deleteChangeSet(request -> request.changeSetName(id)));
      if (!objection.get().contains("didn't contain changes")) {
        throw new NodepoolException(
            NodepoolException.Code.BACKEND_FAILURE,
            "The change set of stack " + stack.name() + " " + objection.get());
      }
      return;
    }
    Aws.write(
        call,
        "cloudformation:ExecuteChangeSet",
        () ->
            client.executeChangeSet(
                request -> request.changeSetName(id).clientRequestToken(token)));
    executed = Optional.of(id);
  }

  /** A group that CloudFormation replaces loses all its nodes at once. */
  private static Optional<String> surprise(DescribeChangeSetResponse changeSet) {
    return changeSet.changes().stream()
        .map(change -> change.resourceChange())
        .filter(
            change ->
                !GROUP.equals(change.logicalResourceId())
                    || change.action() != ChangeAction.MODIFY
                    || change.replacement() == Replacement.TRUE)
        .map(
            change ->
                "was not executed, since it would "
                    + (change.replacement() == Replacement.TRUE ? "replace " : "also change ")
                    + change.logicalResourceId())
        .findFirst();
  }

  private DescribeChangeSetResponse describe(Call call, String id) {
    return Aws.read(
        call,
        "cloudformation:DescribeChangeSet",
        () -> site.stacks().client().describeChangeSet(request -> request.changeSetName(id)));
  }

  private JsonObject template(Call call) {
    JsonObject template =
        Json.parseObject(
            "The template of stack " + stack.name(), site.stacks().template(call, stack));
    Checks.that(!properties(template).isEmpty(), "stack", stack.name(), "has no resource " + GROUP);
    return template;
  }

  private static JsonObject properties(JsonObject template) {
    return Json.at(template, "Resources", GROUP, "Properties");
  }
}
