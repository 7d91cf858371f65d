package io.nodepools.custom;

import io.nodepools.custom.internal.Addresses;
import io.nodepools.internal.Checks;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where a private key is. The local runner takes a file and the Job runner a Secret. The key itself
 * is never part of a spec or of the recorded state.
 */
public final class SshKey {
  /** The entry that Secrets of the type {@code kubernetes.io/ssh-auth} have. */
  public static final String DEFAULT_ENTRY = "ssh-privatekey";

  private final Optional<Path> file;
  private final Optional<String> secret;
  private final String entry;

  private SshKey(Optional<Path> file, Optional<String> secret, String entry) {
    this.file = file;
    this.secret = secret;
    this.entry = entry;
  }

  /** Returns the key in a file. One with a passphrase must be loaded into an SSH agent. */
  public static SshKey inFile(Path file) {
    return new SshKey(Optional.of(file.toAbsolutePath()), Optional.empty(), DEFAULT_ENTRY);
  }

  /** Returns the key in the entry {@value #DEFAULT_ENTRY} of a Secret in the Jobs' namespace. */
  public static SshKey inSecret(String name) {
    return inSecret(name, DEFAULT_ENTRY);
  }

  /** Returns the key in another entry of a Secret in the Jobs' namespace. */
  public static SshKey inSecret(String name, String entry) {
    Addresses.checkDnsName("secret", name);
    Checks.that(entry.matches("[-._a-zA-Z0-9]{1,253}"), "entry", entry, "is not a key of a Secret");
    return new SshKey(Optional.empty(), Optional.of(name), entry);
  }

  /** The file, unless the key is in a Secret. */
  public Optional<Path> file() {
    return file;
  }

  /** The Secret's name, unless the key is in a file. */
  public Optional<String> secret() {
    return secret;
  }

  /** The entry of the Secret. */
  public String entry() {
    return entry;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof SshKey key
        && file.equals(key.file)
        && secret.equals(key.secret)
        && entry.equals(key.entry);
  }

  @Override
  public int hashCode() {
    return Objects.hash(file, secret, entry);
  }

  @Override
  public String toString() {
    return secret
        .map(name -> "entry " + entry + " of Secret " + name)
        .orElseGet(() -> "file " + file.orElseThrow());
  }
}
