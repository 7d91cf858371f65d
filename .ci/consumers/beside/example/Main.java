package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpServer;
import io.kubernetes.client.openapi.ApiClient;
import io.nodepools.*;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.capa.CapaController;
import io.nodepools.aws.eks.EksCluster;
import io.nodepools.custom.JobRunner;
import io.nodepools.custom.controller.KubesprayController;
import io.nodepools.kube.KubeCluster;
import io.nodepools.testkit.*;
import io.nodepools.virtual.*;
import java.io.ByteArrayInputStream;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;

/** What every row runs. Its arguments are the row's name and the folder that Plane filled. */
public final class Main {
  public static void main(String[] arguments) throws Exception {
    String name = arguments[0].replace('.', '-');
    Path plane = Path.of(arguments[1]);
    byte[] authority = Files.readAllBytes(plane.resolve("ca.crt"));
    try (KubeCluster cluster = KubeCluster.fromKubeconfig(plane.resolve("kubeconfig"))) {
      changePool(cluster, name);
      electLeader(cluster);
      useOwnClient(cluster.server(), authority, Files.readString(plane.resolve("token")));
      sendEksToken(cluster.server(), authority);
    }
  }

  /** Writes and lists. The kubelet and the drain both watch. */
  private static void changePool(KubeCluster cluster, String name) throws Exception {
    try (Nodepools<VirtualSpec> pools =
        VirtualNodepools.builder(cluster).embeddedKubelet().build()) {
      VirtualSpec spec = VirtualSpec.builder().cpu(2).build();
      Plan plan =
          pools.plan(
              Change.ensure(
                  NodepoolOptions.builder(name, spec)
                      .size(Size.of(2))
                      .putLabel("row", name)
                      .build()));
      pools.apply(pools.readPlan(plan.toJson()));
      check(pools.list().stream().anyMatch(pool -> pool.name().equals(name)), "the pool is listed");

      Workloads workloads = Workloads.on(cluster);
      Workload web =
          Workload.builder(name)
              .putNodeSelector("row", name)
              .addToleratedTaint(VirtualSpec.PROTECTIVE_TAINT.key())
              .replicas(1)
              .build();
      workloads.deploy(web);
      workloads.settle(web);
      String node = workloads.pods(web).get(0).node();
      Result drained = cluster.drain(List.of(node), DrainOptions.defaults());
      check(drained.evictedPods().size() == 1, "the drain evicts the pod");
      workloads.remove(web);

      if (isPresent("io.micrometer.observation.Observation")) {
        OptionalJars.observe(pools, name);
      }
      if (isPresent("io.grpc.Server")) {
        OptionalJars.serve(pools, name);
      }
      pools.delete(name);
    }
  }

  /** Reads resources from our jars, and runs client-java's elector. */
  private static void electLeader(KubeCluster cluster) throws InterruptedException {
    check(CapaController.crds().contains("CustomResourceDefinition"), "resources are read");
    try (KubesprayController controller =
        KubesprayController.builder(cluster, JobRunner.in("default")).start()) {
      for (int i = 0; i < 600 && !controller.isLeader(); i++) {
        Thread.sleep(100);
      }
      check(controller.isLeader(), "the controller leads");
    }
  }

  private static void useOwnClient(URI server, byte[] authority, String token) {
    ApiClient client = new ApiClient().setBasePath(server.toString().replaceAll("/$", ""));
    client.setSslCaCert(new ByteArrayInputStream(authority));
    client.setApiKeyPrefix("Bearer");
    client.setApiKey(token);
    try (KubeCluster cluster = KubeCluster.of(client)) {
      check(cluster.workloadsIn("kube-public").isEmpty(), "the application's client is used");
    }
    client.getHttpClient().connectionPool().evictAll();
  }

  /** A stand-in for EKS names the real API server, which knows no IAM and refuses the token. */
  private static void sendEksToken(URI server, byte[] authority) throws Exception {
    byte[] reply =
        """
        {"cluster": {"name": "prod", "endpoint": "%s", "certificateAuthority": {"data": "%s"}}}\
        """
            .formatted(server, Base64.getEncoder().encodeToString(authority))
            .getBytes(UTF_8);
    HttpServer eks = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    eks.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(200, reply.length);
          exchange.getResponseBody().write(reply);
          exchange.close();
        });
    eks.start();
    try (AwsConnection aws =
            AwsConnection.builder()
                .region("eu-west-1")
                .endpoint(URI.create("http://127.0.0.1:" + eks.getAddress().getPort()))
                .credentials(() -> AwsBasicCredentials.create("testing", "testing"))
                .build();
        EksCluster cluster = EksCluster.builder("prod").aws(aws).build()) {
      cluster.kubernetes().nodes();
      check(false, "the token is refused");
    } catch (NodepoolException e) {
      if (e.code() != NodepoolException.Code.UNAUTHENTICATED) {
        throw e;
      }
    } finally {
      eks.stop(0);
    }
  }

  private static boolean isPresent(String type) {
    return ClassLoader.getSystemResource(type.replace('.', '/') + ".class") != null;
  }

  static void check(boolean holds, String expected) {
    if (!holds) {
      throw new AssertionError("Expected that " + expected);
    }
  }
}
