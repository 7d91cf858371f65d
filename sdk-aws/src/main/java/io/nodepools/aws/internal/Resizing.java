package io.nodepools.aws.internal;

import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.spi.Step;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The steps that change a group's size. They send only what changes. */
public final class Resizing {
  private Resizing() {}

  /** Returns the steps to a size that is not below the number of machines. */
  public static List<Step> to(Bounds bounds, Size size) {
    return finish(
        bounds, bounds.stored(), Optional.ofNullable(bounds.tags().get(Bounds.PINNED_TAG)), size);
  }

  /**
   * Returns the steps that make room below, run {@code ending}, which lowers the desired count by
   * {@code ended}, and then set the rest of the size.
   */
  static List<Step> around(Bounds bounds, List<Step> ending, int ended, Size size) {
    Size stored = bounds.stored();
    int left = Math.max(0, stored.desired() - ended);
    int min = left < stored.min() ? Math.min(left, size.min()) : stored.min();
    Optional<String> tag = Optional.ofNullable(bounds.tags().get(Bounds.PINNED_TAG));
    List<Step> steps = new ArrayList<>();
    if (min < stored.min()) {
      if (size.isPinned() && bounds.size().isPinned()) {
        tag = Optional.of(min + "-" + stored.max());
        steps.add(tagging(bounds, tag));
      }
      steps.add(
          Step.of(
              "Lower the minimum to " + min,
              call -> bounds.send(call, ScaleOptions.builder().min(min).build())));
    }
    steps.addAll(ending);
    steps.addAll(finish(bounds, Size.of(min, left, stored.max()), tag, size));
    return steps;
  }

  private static List<Step> finish(Bounds bounds, Size from, Optional<String> tag, Size size) {
    Size target = Size.of(size.min(), size.desired(), Math.max(size.max(), bounds.lowestMax()));
    Optional<String> wanted =
        Optional.of(target.min() + "-" + target.max()).filter(unused -> !target.equals(size));
    List<Step> steps = new ArrayList<>();
    if (!target.equals(from)) {
      ScaleOptions changes = differences(from, target);
      steps.add(
          Step.of(
              "Set the size to " + size, call -> bounds.submit(call, changes, target.desired())));
    }
    if (!wanted.equals(tag)) {
      steps.add(tagging(bounds, wanted));
    }
    return steps;
  }

  private static ScaleOptions differences(Size from, Size to) {
    ScaleOptions.Builder changes = ScaleOptions.builder();
    if (from.min() != to.min()) {
      changes.min(to.min());
    }
    if (from.desired() != to.desired()) {
      changes.desired(to.desired());
    }
    if (from.max() != to.max()) {
      changes.max(to.max());
    }
    return changes.build();
  }

  private static Step tagging(Bounds bounds, Optional<String> value) {
    return Step.of(
        value.isPresent()
            ? "Tag the group as pinned"
            : "Remove the group's tag " + Bounds.PINNED_TAG,
        call -> bounds.tagPinned(call, value));
  }
}
