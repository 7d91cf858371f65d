package io.nodepools.custom.internal;

import io.nodepools.internal.Digests;
import java.security.SecureRandom;
import java.util.HexFormat;

/** Random and derived identifiers. */
public final class Ids {
  private Ids() {}

  public static String random(int digits) {
    byte[] bytes = new byte[digits / 2];
    new SecureRandom().nextBytes(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  /** Letters and digits, which hold more entropy than as many hexadecimal digits. */
  public static String letters(int count) {
    StringBuilder text = new StringBuilder();
    new SecureRandom()
        .ints('0', 'z' + 1)
        .filter(Character::isLetterOrDigit)
        .limit(count)
        .forEach(text::appendCodePoint);
    return text.toString();
  }

  /** Sixteen digits of the text's SHA-256. */
  public static String digest(String text) {
    return Digests.sha256(text).substring(0, 16);
  }
}
