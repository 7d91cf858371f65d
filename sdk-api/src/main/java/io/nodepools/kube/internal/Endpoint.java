package io.nodepools.kube.internal;

import java.net.InetSocketAddress;
import java.util.Optional;
import okhttp3.HttpUrl;

/** An API server's address, with the HTTP client and the credentials that reach it. */
public interface Endpoint {
  /** Runs each time that a request goes out: OkHttp repeats one whose connection drops. */
  interface BeforeSend extends Runnable {}

  HttpUrl url();

  /** The proxy that the kubeconfig or the environment has chosen. */
  Optional<InetSocketAddress> proxy();

  Credentials credentials();

  okhttp3.Call newCall(okhttp3.Request.Builder request, Identity identity, BeforeSend hook);

  void close();
}
