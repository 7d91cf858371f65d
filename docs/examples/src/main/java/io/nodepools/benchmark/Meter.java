package io.nodepools.benchmark;

import io.kubernetes.client.openapi.ApiClient;
import io.kubernetes.client.util.Config;
import io.nodepools.kube.KubeCluster;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicLong;
import okhttp3.Response;
import okhttp3.ResponseBody;
import okio.Buffer;
import okio.ForwardingSource;
import okio.Okio;

/** A connection that counts its requests and the bytes that it reads, after decompression. */
final class Meter {
  private final AtomicLong requests = new AtomicLong();
  private final AtomicLong bytes = new AtomicLong();
  private final KubeCluster cluster;

  Meter(Path kubeconfig) throws IOException {
    ApiClient client = Config.fromConfig(kubeconfig.toString());
    client.setHttpClient(
        client
            .getHttpClient()
            .newBuilder()
            .addInterceptor(chain -> counted(chain.proceed(chain.request())))
            .build());
    cluster = KubeCluster.of(client);
  }

  KubeCluster cluster() {
    return cluster;
  }

  /** Returns the requests since the last time it was asked. */
  long takeRequests() {
    return requests.getAndSet(0);
  }

  long bytes() {
    return bytes.get();
  }

  private Response counted(Response response) {
    requests.incrementAndGet();
    ForwardingSource source =
        new ForwardingSource(response.body().source()) {
          @Override
          public long read(Buffer sink, long limit) throws IOException {
            long read = super.read(sink, limit);
            bytes.addAndGet(Math.max(0, read));
            return read;
          }
        };
    return response
        .newBuilder()
        .body(ResponseBody.create(Okio.buffer(source), response.body().contentType(), -1))
        .build();
  }
}
