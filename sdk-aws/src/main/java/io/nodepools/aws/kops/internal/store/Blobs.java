package io.nodepools.aws.kops.internal.store;

import io.nodepools.spi.Call;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The files under a store's root, by keys such as {@code cluster/instancegroup/nodes}. A folder is
 * a key without a closing slash, and the root is the empty one. Failures are {@link
 * NodepoolException}s that name the file.
 */
public interface Blobs extends AutoCloseable {
  /** A file's content, cut off one byte past the size limit, and the version to write against. */
  final class Blob {
    private final byte[] bytes;
    private final String version;
    private final Instant modified;

    Blob(byte[] bytes, String version, Instant modified) {
      this.bytes = bytes;
      this.version = version;
      this.modified = modified;
    }

    public byte[] bytes() {
      return bytes;
    }

    public String version() {
      return version;
    }

    public Instant modified() {
      return modified;
    }
  }

  /** The store's root as kops is told it, without a closing slash. */
  String root();

  /** Returns the key of a location in kops's notation, if it lies under the root. */
  Optional<String> keyOf(String location);

  Optional<Blob> read(Call call, String key);

  /**
   * Replaces the file at once, if it is still as {@code expected} was read, or still absent.
   * Returns false if it is not.
   */
  boolean write(Call call, String key, byte[] bytes, Optional<Blob> expected);

  /** Deletes a file. Its absence is no failure. */
  void delete(Call call, String key);

  /** The names of the files and folders directly in a folder, sorted. */
  List<String> children(Call call, String folder);

  /** The keys of all files under a folder, sorted. */
  List<String> tree(Call call, String folder);

  /** What the kops program needs in its environment to reach the same files. */
  default Map<String, String> environment() {
    return Map.of();
  }

  default String locationOf(String key) {
    return root() + "/" + key;
  }

  @Override
  default void close() {}
}
