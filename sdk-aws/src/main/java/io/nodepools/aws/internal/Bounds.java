package io.nodepools.aws.internal;

import io.nodepools.ScaleOptions;
import io.nodepools.Size;
import io.nodepools.spi.Call;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Where a group's size is kept. Auto Scaling holds it itself, but EKS holds a managed group's. */
public interface Bounds {
  /**
   * Says that a pinned group has a minimum below its maximum only for now, as "min-max". Auto
   * Scaling ends a chosen machine only above the minimum, so a scale-in opens that gap for a while.
   */
  String PINNED_TAG = "nodepools.io/pinned";

  /** The size as AWS has it. */
  Size stored();

  /** The tags, among which {@link #PINNED_TAG} may be. */
  Map<String, String> tags();

  /** The lowest maximum that AWS takes. */
  int lowestMax();

  /** Sends these values and no others. They are in force on the Auto Scaling group on return. */
  void send(Call call, ScaleOptions changes);

  /** Sends these values, which need not be in force on return. They leave this desired count. */
  default void submit(Call call, ScaleOptions changes, int desired) {
    send(call, changes);
  }

  /** Sets or removes {@link #PINNED_TAG}. */
  void tagPinned(Call call, Optional<String> value);

  /** The size as the caller set it. The tag lapses once somebody else has widened the bounds. */
  default Size size() {
    Size stored = stored();
    Matcher gap =
        Pattern.compile("([0-9]{1,9})-([0-9]{1,9})").matcher(tags().getOrDefault(PINNED_TAG, ""));
    boolean pinned =
        gap.matches()
            && Integer.parseInt(gap.group(1)) == stored.min()
            && stored.max() <= Integer.parseInt(gap.group(2));
    return pinned ? Size.of(stored.desired()) : stored;
  }
}
