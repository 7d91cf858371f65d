package io.nodepools.kube.internal;

import io.nodepools.NodepoolException;
import io.nodepools.internal.files.TextFile;
import io.nodepools.spi.Call;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;

/** A token in a file, which the kubelet and other agents rotate. */
final class TokenFileCredentials extends ExpiringCredentials {
  private final Path file;
  private final Identity base;
  private String token;

  TokenFileCredentials(Path file, Identity base) throws IOException {
    this.file = file;
    this.base = base;
    this.token = TextFile.contentOf(file);
  }

  @Override
  Issued issue(Call call) {
    try {
      String current = TextFile.contentOf(file);
      if (!current.isBlank()) {
        token = current;
        return new Issued(base.withToken(token), Instant.now().plusSeconds(60));
      }
      // An agent that rewrites the file in place empties it first, so look again next time.
      if (!token.isBlank()) {
        return new Issued(base.withToken(token), Instant.now());
      }
      // The server would take an empty token for an anonymous user, and forbid everything.
      if (base.keys().isEmpty()) {
        throw new NodepoolException(
            NodepoolException.Code.CONFIGURATION, unusable() + "it is empty");
      }
      return new Issued(base, Instant.now());
    } catch (IOException | IllegalArgumentException e) {
      throw new NodepoolException(NodepoolException.Code.CONFIGURATION, unusable() + e, e);
    }
  }

  private String unusable() {
    return "Cannot use the token file " + file + ": ";
  }
}
