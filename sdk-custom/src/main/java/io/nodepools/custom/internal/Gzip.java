package io.nodepools.custom.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Compression, which lets the files of a large cluster fit into a Secret. */
public final class Gzip {
  private static final int MAX_BYTES = 64 << 20;

  private Gzip() {}

  /** Returns the text as an entry of a Secret's {@code data}. */
  public static String pack(String text) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(bytes)) {
      out.write(text.getBytes(UTF_8));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return Base64.getEncoder().encodeToString(bytes.toByteArray());
  }

  /** Undoes {@link #pack}; anything else is an {@link IllegalArgumentException}. */
  public static String unpack(String entry) {
    try (InputStream in =
        new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(entry)))) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length > MAX_BYTES) {
        throw new IllegalArgumentException("it unpacks to more than 64 MiB");
      }
      return new String(bytes, UTF_8);
    } catch (IOException e) {
      throw new IllegalArgumentException("it is not gzip data", e);
    }
  }
}
