import com.sun.net.httpserver.HttpServer;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.aws.kops.KopsStore;
import java.net.InetSocketAddress;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;

final class Main {
  public static void main(String[] arguments) throws Exception {
    // An empty bucket, so that the AWS client signs, sends and parses.
    HttpServer s3 = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    s3.createContext(
        "/",
        exchange -> {
          byte[] reply =
              "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
                  .getBytes(StandardCharsets.UTF_8);
          exchange.sendResponseHeaders(200, reply.length);
          exchange.getResponseBody().write(reply);
          exchange.close();
        });
    s3.start();
    try (AwsConnection aws =
            AwsConnection.builder()
                .region("eu-west-1")
                .endpoint(URI.create("http://127.0.0.1:" + s3.getAddress().getPort()))
                .credentials(() -> AwsBasicCredentials.create("testing", "testing"))
                .build();
        KopsStore store = KopsStore.builder(URI.create("s3://state")).aws(aws).build()) {
      System.out.println(store.listClusters() + " " + EksSpec.managed().build());
    } finally {
      s3.stop(0);
    }
  }
}
