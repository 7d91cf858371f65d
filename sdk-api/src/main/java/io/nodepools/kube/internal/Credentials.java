package io.nodepools.kube.internal;

import io.nodepools.spi.Call;
import java.time.Instant;
import java.util.function.Supplier;
import okhttp3.HttpUrl;

/** A source of the identity to send with each request. */
public interface Credentials {
  Identity current(Call call);

  /** Hears that the server refused this identity, and returns whether another is worth trying. */
  default boolean refused(Identity identity) {
    return false;
  }

  /** Credentials never cross a network in clear text. */
  static boolean maySendTo(HttpUrl url) {
    return url.isHttps() || Proxies.isLoopback(url);
  }

  /** Tokens that are each good for some minutes. */
  static Credentials ofTokens(Supplier<String> tokens) {
    return new ExpiringCredentials() {
      @Override
      Issued issue(Call call) {
        return new Issued(
            Identity.ANONYMOUS.withToken(tokens.get()), Instant.now().plusSeconds(60));
      }
    };
  }
}
