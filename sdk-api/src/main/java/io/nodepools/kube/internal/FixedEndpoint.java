package io.nodepools.kube.internal;

import io.nodepools.NodepoolException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.KeyManager;
import javax.net.ssl.X509TrustManager;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;
import org.jspecify.annotations.Nullable;

/** An endpoint whose address and source of credentials are known when it is made. */
final class FixedEndpoint implements Endpoint {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(5);

  private final HttpUrl url;
  private final OkHttpClient http;
  private final Credentials credentials;

  /** Absent when the client is the caller's, and so has its TLS set up and must stay open. */
  private final @Nullable X509TrustManager trust;

  private List<KeyManager> securedWith = List.of();
  private OkHttpClient secured;
  private volatile boolean closed;

  private FixedEndpoint(
      HttpUrl url,
      OkHttpClient.Builder http,
      @Nullable X509TrustManager trust,
      Credentials credentials) {
    this.url = url;
    this.trust = trust;
    this.credentials = credentials;
    // Each call gets its own limit; a read timeout would cut off a quiet watch.
    this.http =
        http.connectTimeout(CONNECT_TIMEOUT)
            .readTimeout(Duration.ZERO)
            .followRedirects(false)
            .addNetworkInterceptor(
                chain -> {
                  BeforeSend hook = chain.request().tag(BeforeSend.class);
                  if (hook != null) {
                    hook.run();
                  }
                  return chain.proceed(chain.request());
                })
            .build();
    this.secured = this.http;
  }

  static Endpoint owned(
      HttpUrl url, OkHttpClient.Builder http, X509TrustManager trust, Credentials credentials) {
    Tls.secure(http, trust, List.of()).pingInterval(Duration.ofSeconds(20));
    return new FixedEndpoint(url, http, trust, credentials);
  }

  static Endpoint borrowed(HttpUrl url, OkHttpClient http, Credentials credentials) {
    return new FixedEndpoint(url, http.newBuilder(), null, credentials);
  }

  @Override
  public HttpUrl url() {
    return url;
  }

  @Override
  public Optional<InetSocketAddress> proxy() {
    return Optional.ofNullable(http.proxy()).map(proxy -> (InetSocketAddress) proxy.address());
  }

  @Override
  public void close() {
    closed = true;
    if (trust != null) {
      http.dispatcher().cancelAll();
      http.connectionPool().evictAll();
    }
  }

  @Override
  public Credentials credentials() {
    return credentials;
  }

  @Override
  public okhttp3.Call newCall(okhttp3.Request.Builder request, Identity identity, BeforeSend hook) {
    if (closed) {
      throw new NodepoolException(
          NodepoolException.Code.INVALID_ARGUMENT, "The connection to " + url + " has been closed");
    }
    return clientPresenting(identity.keys()).newCall(request.tag(BeforeSend.class, hook).build());
  }

  @Override
  public String toString() {
    return url.uri().toString();
  }

  /** A renewed client certificate takes new connections, and so a new socket factory. */
  private synchronized OkHttpClient clientPresenting(List<KeyManager> keys) {
    if (trust != null && !keys.equals(securedWith)) {
      secured = Tls.secure(http.newBuilder(), trust, keys).build();
      securedWith = keys;
    }
    return secured;
  }
}
