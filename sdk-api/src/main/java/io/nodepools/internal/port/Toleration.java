package io.nodepools.internal.port;

import io.nodepools.Taint;
import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** A pod's toleration. A part that is left out matches anything. */
@Value.Immutable
@ValueStyle
public abstract class Toleration {
  Toleration() {}

  /** Returns a toleration of these parts. */
  public static Toleration of(
      Optional<String> key, Optional<String> value, Optional<String> effect) {
    return ImmutableToleration.builder().key(key).value(value).effect(effect).build();
  }

  abstract Optional<String> key();

  abstract Optional<String> value();

  abstract Optional<String> effect();

  final boolean covers(Taint taint) {
    return key().map(taint.key()::equals).orElse(true)
        && value().map(taint.value()::equals).orElse(true)
        && effect().map(taint.effect().toString()::equals).orElse(true);
  }
}
