package io.nodepools;

import static java.util.Objects.requireNonNull;

import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A node taint. A node holds at most one for each key and effect. */
public final class Taint {
  /** What a taint does to pods that do not tolerate it. Prints in Kubernetes' spelling. */
  public enum Effect {
    /** New pods stay away. */
    NO_SCHEDULE("NoSchedule"),
    /** New pods stay away if they can. */
    PREFER_NO_SCHEDULE("PreferNoSchedule"),
    /** New pods stay away and running ones are deleted, whatever their disruption budgets say. */
    NO_EXECUTE("NoExecute");

    private final String spelling;

    Effect(String spelling) {
      this.spelling = spelling;
    }

    /** Reads Kubernetes' spelling, such as {@code NoSchedule}. */
    public static Effect parse(String text) {
      for (Effect effect : values()) {
        if (effect.spelling.equals(text)) {
          return effect;
        }
      }
      throw new IllegalArgumentException(
          "taint effect "
              + Text.quote(text)
              + " must be NoSchedule, PreferNoSchedule or NoExecute");
    }

    @Override
    public String toString() {
      return spelling;
    }
  }

  private final String key;
  private final String value;
  private final Effect effect;

  private Taint(String key, String value, Effect effect) {
    Checks.labelKey("taint key", key);
    Checks.labelValue("taint value", value);
    this.key = key;
    this.value = value;
    this.effect = requireNonNull(effect, "taint effect");
  }

  /** Returns a taint; the value may be empty. */
  public static Taint of(String key, String value, Effect effect) {
    return new Taint(key, value, effect);
  }

  /** Reads kubectl's form, {@code key=value:Effect} or {@code key:Effect}. */
  public static Taint parse(String text) {
    int colon = text.lastIndexOf(':');
    Checks.that(colon >= 0, "taint", text, "must look like key=value:Effect or key:Effect");
    String[] pair = text.substring(0, colon).split("=", 2);
    return of(pair[0], pair.length == 2 ? pair[1] : "", Effect.parse(text.substring(colon + 1)));
  }

  /** The key. */
  public String key() {
    return key;
  }

  /** The value, empty if there is none. */
  public String value() {
    return value;
  }

  /** The effect. */
  public Effect effect() {
    return effect;
  }

  /** Whether both have the same key and effect, so that a node can hold only one of them. */
  public boolean collidesWith(Taint other) {
    return key.equals(other.key) && effect == other.effect;
  }

  static void checkDistinct(String field, List<Taint> taints) {
    Map<String, Taint> seen = new HashMap<>();
    for (Taint taint : taints) {
      Taint first = seen.putIfAbsent(taint.key + ":" + taint.effect, taint);
      Checks.that(
          first == null,
          field,
          first == null ? taint : first,
          "shares its key and effect with another taint");
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Taint taint && collidesWith(taint) && value.equals(taint.value);
  }

  @Override
  public int hashCode() {
    return Objects.hash(key, value, effect.spelling);
  }

  @Override
  public String toString() {
    return key + (value.isEmpty() ? "" : "=" + value) + ":" + effect;
  }
}
