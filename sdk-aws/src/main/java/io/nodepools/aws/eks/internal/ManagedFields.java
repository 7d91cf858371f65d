package io.nodepools.aws.eks.internal;

import static java.util.Objects.requireNonNullElse;

import io.nodepools.Amount;
import io.nodepools.FieldChange;
import io.nodepools.Taint;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.eks.NodeIam;
import io.nodepools.aws.eks.NodeRepair;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.eks.model.CapacityTypes;
import software.amazon.awssdk.services.eks.model.NodeRepairConfig;
import software.amazon.awssdk.services.eks.model.Nodegroup;
import software.amazon.awssdk.services.eks.model.NodegroupUpdateConfig;

/** Converts between our values and the EKS API's. */
public final class ManagedFields {
  private ManagedFields() {}

  public static List<software.amazon.awssdk.services.eks.model.Taint> toEks(List<Taint> taints) {
    return taints.stream()
        .map(
            taint ->
                software.amazon.awssdk.services.eks.model.Taint.builder()
                    .key(taint.key())
                    .value(taint.value().isEmpty() ? null : taint.value())
                    .effect(taint.effect().name())
                    .build())
        .toList();
  }

  public static List<Taint> taints(Nodegroup group) {
    return group.taints().stream()
        .map(
            taint ->
                Taint.of(
                    taint.key(),
                    requireNonNullElse(taint.value(), ""),
                    Taint.Effect.valueOf(taint.effectAsString())))
        .toList();
  }

  /**
   * The update configuration that the spec names, with what it leaves out taken from {@code live}.
   */
  public static Optional<NodegroupUpdateConfig> updateConfig(EksSpec spec, EksSpec live) {
    if (spec.maxUnavailable().isEmpty() && spec.updateStrategy().isEmpty()) {
      return Optional.empty();
    }
    NodegroupUpdateConfig.Builder config = NodegroupUpdateConfig.builder();
    set(
        spec.maxUnavailable().or(live::maxUnavailable).or(() -> Optional.of(Amount.of(1))),
        config::maxUnavailable,
        config::maxUnavailablePercentage);
    spec.updateStrategy()
        .or(live::updateStrategy)
        .ifPresent(strategy -> config.updateStrategy(strategy.name()));
    return Optional.of(config.build());
  }

  public static NodeRepairConfig toEks(NodeRepair repair) {
    NodeRepairConfig.Builder config = NodeRepairConfig.builder().enabled(repair.enabled());
    if (SdkLimits.ACTUAL.hasRepairLimits()) {
      RepairLimits.write(repair, config);
    }
    return config.build();
  }

  /** Whether all that the spec says of updates and repair is so in {@code live}. */
  public static boolean isConfiguredAs(EksSpec spec, EksSpec live) {
    return Stream.<Function<EksSpec, Optional<?>>>of(
            EksSpec::maxUnavailable, EksSpec::updateStrategy, EksSpec::nodeRepair)
        .allMatch(
            field -> field.apply(spec).isEmpty() || field.apply(spec).equals(field.apply(live)));
  }

  /** Lists what the spec says of updates and repair that is not so in {@code live}. */
  public static List<FieldChange> configChanges(EksSpec spec, EksSpec live) {
    EksSpec.Builder next = live.toBuilder();
    spec.maxUnavailable().ifPresent(next::maxUnavailable);
    spec.updateStrategy().ifPresent(next::updateStrategy);
    spec.nodeRepair().ifPresent(next::nodeRepair);
    return EksBackend.SPEC_FORMAT.changes("spec", Optional.of(live), next.build());
  }

  public static Optional<Image> image(Nodegroup group) {
    return Image.find(
        image -> image.amiType().filter(type -> type.equals(group.amiTypeAsString())).isPresent());
  }

  /** The spec as EKS reports it. It names no version, so that applying it upgrades nothing. */
  public static EksSpec spec(Nodegroup group) {
    EksSpec.Builder spec =
        EksSpec.managed()
            .instanceTypes(group.instanceTypes())
            .spot(group.capacityType() == CapacityTypes.SPOT)
            .subnets(group.subnets())
            .iam(NodeIam.builder().roleArn(group.nodeRole()).build());
    image(group).ifPresent(image -> spec.amiFamily(image.family()));
    Optional.ofNullable(group.launchTemplate())
        .ifPresent(
            template -> {
              Optional.ofNullable(template.id()).ifPresent(spec::launchTemplateId);
              Optional.ofNullable(template.version())
                  .filter(version -> version.matches("[1-9][0-9]{0,17}"))
                  .map(Long::parseLong)
                  .ifPresent(spec::launchTemplateVersion);
            });
    Optional.ofNullable(group.updateConfig())
        .ifPresent(
            config -> {
              amount(config.maxUnavailable(), config.maxUnavailablePercentage())
                  .ifPresent(spec::maxUnavailable);
              Stream.of(EksSpec.UpdateStrategy.values())
                  .filter(strategy -> strategy.name().equals(config.updateStrategyAsString()))
                  .forEach(spec::updateStrategy);
            });
    Optional.ofNullable(group.nodeRepairConfig())
        .map(ManagedFields::repair)
        .ifPresent(spec::nodeRepair);
    return spec.build();
  }

  private static NodeRepair repair(NodeRepairConfig config) {
    NodeRepair.Builder repair = NodeRepair.builder().enabled(Boolean.TRUE.equals(config.enabled()));
    if (SdkLimits.ACTUAL.hasRepairLimits()) {
      RepairLimits.read(config, repair);
    }
    return repair.build();
  }

  static Optional<Amount> amount(@Nullable Integer count, @Nullable Integer percentage) {
    return Optional.ofNullable(count)
        .map(Amount::of)
        .or(() -> Optional.ofNullable(percentage).map(Amount::percent));
  }

  static void set(Optional<Amount> amount, Consumer<Integer> count, Consumer<Integer> percentage) {
    amount.ifPresent(
        given -> (given.isPercentage() ? percentage : count).accept(given.roundedUp(100)));
  }

  /** eksctl's own example has two words that EKS knows by other names. */
  static String repairAction(NodeRepair.Rule rule) {
    return Map.of("Terminate", "Replace", "Restart", "Reboot")
        .getOrDefault(rule.action(), rule.action());
  }
}
