package io.nodepools.custom.internal.inventory;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** What one inventory may cost. Ranges and groups multiply, so a small file can ask for a lot. */
final class Limits {
  static final int HOSTS = 10_000;
  static final int VARIABLES_PER_HOST = 10_000;
  static final int NESTING = 30;
  static final int BYTES = 8 << 20;

  private static final int ENTRIES = 2_000_000;

  private long entries;
  private long bytes;

  /** Counts memberships and values that are about to be stored. */
  void spend(long more) {
    entries += more;
    if (entries > ENTRIES) {
      throw new IllegalArgumentException(
          "the inventory expands past the limit of " + ENTRIES + " memberships and values");
    }
  }

  /** Reads a file, which counts against the size of all of them together. */
  String read(Path file) throws IOException {
    byte[] content;
    try (InputStream in = Files.newInputStream(file)) {
      content = in.readNBytes(BYTES + 1);
    }
    bytes += content.length;
    if (bytes > BYTES) {
      throw new IllegalArgumentException(file + " takes the inventory past the limit of 8 MiB");
    }
    // Stray bytes are refused where they are used: Ansible lets them pass in comments.
    boolean wide = content.length > 1 && (content[0] & 0xfe) == 0xfe;
    return new String(content, wide ? StandardCharsets.UTF_16 : UTF_8).replaceFirst("^\uFEFF", "");
  }
}
