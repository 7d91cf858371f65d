package io.nodepools.internal.files;

import com.google.common.primitives.Bytes;
import java.math.BigInteger;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;

/**
 * As much ASN.1 as wraps keys and certificates; the JDK does all cryptography. Bouncy Castle would
 * do this too, but its jars are signed, which breaks an application's shaded jar.
 */
final class Der {
  static final int INTEGER = 0x02;
  static final int BIT_STRING = 0x03;
  static final int OCTET_STRING = 0x04;
  static final int SEQUENCE = 0x30;
  static final int CONTEXT_0 = 0xa0;

  private static final int LONG_LENGTH = 0x80;

  private Der() {}

  static byte[] value(int tag, byte[]... parts) {
    byte[] contents = Bytes.concat(parts);
    if (contents.length < LONG_LENGTH) {
      return Bytes.concat(new byte[] {(byte) tag, (byte) contents.length}, contents);
    }
    byte[] length = Pem.unsigned(BigInteger.valueOf(contents.length));
    return Bytes.concat(
        new byte[] {(byte) tag, (byte) (LONG_LENGTH | length.length)}, length, contents);
  }

  static byte[] sequence(byte[]... parts) {
    return value(SEQUENCE, parts);
  }

  static byte[] integer(BigInteger number) {
    return value(INTEGER, number.toByteArray());
  }

  /** Takes an object identifier in its encoded form. */
  static byte[] oid(String hex) {
    return value(0x06, HexFormat.of().parseHex(hex));
  }

  static boolean hasTag(byte[] value, int tag) {
    return value[0] == (byte) tag;
  }

  /** Returns a value without its tag and length, or throws {@link IllegalArgumentException}. */
  static byte[] contents(byte[] value) {
    ByteBuffer in = ByteBuffer.wrap(value);
    int length = readHeader(in);
    return Arrays.copyOfRange(value, in.position(), in.position() + length);
  }

  /** Returns the values inside a sequence, or throws {@link IllegalArgumentException}. */
  static List<byte[]> parts(byte[] sequence) {
    ByteBuffer in = ByteBuffer.wrap(contents(sequence));
    List<byte[]> parts = new ArrayList<>();
    while (in.hasRemaining()) {
      int start = in.position();
      int end = readHeader(in) + in.position();
      parts.add(Arrays.copyOfRange(in.array(), start, end));
      in.position(end);
    }
    return parts;
  }

  /** Passes a tag and a length, and returns the length. */
  private static int readHeader(ByteBuffer in) {
    try {
      in.get();
      int first = Byte.toUnsignedInt(in.get());
      byte[] digits = new byte[Math.max(0, first - LONG_LENGTH)];
      in.get(digits);
      int length = first < LONG_LENGTH ? first : new BigInteger(1, digits).intValueExact();
      if (length > in.remaining()) {
        throw new BufferUnderflowException();
      }
      return length;
    } catch (BufferUnderflowException | ArithmeticException e) {
      throw new IllegalArgumentException("a value is cut off", e);
    }
  }
}
