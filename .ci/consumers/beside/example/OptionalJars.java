package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.micrometer.observation.ObservationRegistry;
import io.nodepools.*;
import io.nodepools.autoscale.CloudProvider;
import io.nodepools.autoscale.grpc.AutoscalerServer;
import io.nodepools.micrometer.NodepoolObservations;
import java.io.IOException;
import java.util.List;
import okhttp3.*;

/** What the rows with gRPC and Micrometer also run. */
final class OptionalJars {
  static <S> void observe(Nodepools<S> pools, String name) {
    ObservationRegistry registry = ObservationRegistry.create();
    registry.observationConfig().observationHandler(context -> true);
    NodepoolObservations.observe(
        registry,
        "scale",
        RunOptions.defaults(),
        options -> pools.apply(pools.plan(Change.scale(name, 1)), options));
  }

  static void serve(Nodepools<?> pools, String name) throws IOException {
    CloudProvider provider = CloudProvider.of(pools, List.of("0:5:" + name));
    try (AutoscalerServer server =
        AutoscalerServer.builder(provider).plaintextOnLoopback(0).start()) {
      Main.check(nodeGroups(server.port()).contains(name), "the server lists the pool");
    }
  }

  /** A gRPC call whose request is empty: five zero bytes over HTTP/2. */
  @SuppressWarnings("deprecation") // OkHttp 3 has only this order of arguments.
  private static String nodeGroups(int port) throws IOException {
    String method = "clusterautoscaler.cloudprovider.v1.externalgrpc.CloudProvider/NodeGroups";
    OkHttpClient http =
        new OkHttpClient.Builder().protocols(List.of(Protocol.H2_PRIOR_KNOWLEDGE)).build();
    Request request =
        new Request.Builder()
            .url("http://127.0.0.1:" + port + "/" + method)
            .header("te", "trailers")
            .post(RequestBody.create(MediaType.parse("application/grpc"), new byte[5]))
            .build();
    try (Response response = http.newCall(request).execute()) {
      return new String(response.body().bytes(), UTF_8);
    } finally {
      http.connectionPool().evictAll();
    }
  }
}
