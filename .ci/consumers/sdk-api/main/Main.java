import io.kubernetes.client.openapi.ApiClient;
import io.nodepools.DrainOptions;
import io.nodepools.kube.KubeCluster;

final class Main {
  public static void main(String[] arguments) {
    // Connecting sends no request.
    try (KubeCluster cluster = KubeCluster.of(new ApiClient().setBasePath("https://127.0.0.1"))) {
      System.out.println(cluster + " " + DrainOptions.builder().parallel(4).build());
    }
  }
}
