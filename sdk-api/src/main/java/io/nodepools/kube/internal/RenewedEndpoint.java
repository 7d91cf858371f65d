package io.nodepools.kube.internal;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.spi.Call;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.Optional;
import java.util.function.Supplier;
import okhttp3.HttpUrl;
import org.jspecify.annotations.Nullable;

/** The server of a kubeconfig that is read at first need, and again for new credentials. */
public final class RenewedEndpoint implements Endpoint {
  private final Supplier<String> kubeconfig;
  private volatile @Nullable Endpoint first;
  private volatile boolean closed;

  private final Credentials credentials =
      new ExpiringCredentials() {
        private boolean renewing;

        @Override
        Issued issue(Call call) {
          Endpoint latest = renewing ? Connections.ofKubeconfigText(kubeconfig.get()) : first();
          renewing = true;
          if (!latest.url().equals(url())) {
            throw new NodepoolException(
                Code.CONFIGURATION,
                "The kubeconfig now names " + latest + " in place of " + url() + "; connect anew");
          }
          return new Issued(latest.credentials().current(call), Instant.MAX);
        }
      };

  public RenewedEndpoint(Supplier<String> kubeconfig) {
    this.kubeconfig = kubeconfig;
  }

  @Override
  public HttpUrl url() {
    return first().url();
  }

  @Override
  public Optional<InetSocketAddress> proxy() {
    return first().proxy();
  }

  @Override
  public Credentials credentials() {
    return credentials;
  }

  @Override
  public okhttp3.Call newCall(okhttp3.Request.Builder request, Identity identity, BeforeSend hook) {
    return first().newCall(request, identity, hook);
  }

  @Override
  public void close() {
    closed = true;
    Endpoint opened = first;
    if (opened != null) {
      opened.close();
    }
  }

  @Override
  public String toString() {
    Endpoint opened = first;
    return opened == null ? "whose kubeconfig is not read yet" : opened.toString();
  }

  private synchronized Endpoint first() {
    Endpoint opened = first;
    if (opened == null) {
      opened = Connections.ofKubeconfigText(kubeconfig.get());
      first = opened;
      if (closed) {
        opened.close();
      }
    }
    return opened;
  }
}
