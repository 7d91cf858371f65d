package io.nodepools.kube.internal;

import io.nodepools.spi.Call;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** Credentials that are fetched again when they run out or the server refuses them. */
abstract class ExpiringCredentials implements Credentials {
  record Issued(Identity identity, Instant renewAt) {}

  private @Nullable Issued issued;

  abstract Issued issue(Call call);

  @Override
  public final synchronized Identity current(Call call) {
    if (issued == null || !Instant.now().isBefore(issued.renewAt())) {
      issued = issue(call);
    }
    return issued.identity();
  }

  @Override
  public final synchronized boolean refused(Identity identity) {
    if (issued != null && issued.identity().equals(identity)) {
      issued = null;
    }
    return true;
  }
}
