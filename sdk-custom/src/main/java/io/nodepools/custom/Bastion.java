package io.nodepools.custom;

import io.nodepools.custom.internal.Addresses;
import io.nodepools.internal.ValueStyle;
import java.util.Optional;
import org.immutables.value.Value;

/** A host that SSH connections go through. */
@Value.Immutable
@ValueStyle
public abstract class Bastion {
  Bastion() {}

  /** Starts a bastion at this IP address or DNS name. */
  public static Builder builder(String address) {
    return ImmutableBastion.builder().address(address);
  }

  /** The IP address or DNS name. */
  public abstract String address();

  /** The port; 22 by default. */
  @Value.Default
  public int port() {
    return 22;
  }

  /** The user; unset, that of the machine behind it. */
  public abstract Optional<String> user();

  /** The private key; unset, that of the machine behind it. */
  public abstract Optional<SshKey> key();

  /** The public host key, as for {@link Machine#hostKey}. */
  public abstract Optional<String> hostKey();

  /** Returns a builder that starts from this bastion. */
  public final Builder toBuilder() {
    return ImmutableBastion.builder().from(this);
  }

  @Value.Check
  void check() {
    Addresses.checkSshHost("bastion.address", address());
    Addresses.checkPort("bastion.port", port());
    user().ifPresent(user -> Addresses.checkUser("bastion.user", user));
    hostKey().ifPresent(key -> Addresses.checkHostKey("bastion.hostKey", key));
  }

  /** Builds a {@link Bastion}. */
  public interface Builder {
    /** The port; 22 by default. */
    Builder port(int port);

    /** The user; unset, that of the machine behind it. */
    Builder user(String user);

    /** The private key; unset, that of the machine behind it. */
    Builder key(SshKey key);

    /** The public host key, as for {@link Machine#hostKey}. Unset by default. */
    Builder hostKey(String key);

    /**
     * Checks what was set, and returns the result.
     *
     * @throws IllegalArgumentException if a value is not allowed
     */
    Bastion build();
  }
}
