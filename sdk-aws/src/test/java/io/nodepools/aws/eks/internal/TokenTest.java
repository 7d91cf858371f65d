package io.nodepools.aws.eks.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.aws.AwsConnection;
import io.nodepools.internal.Digests;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.auth.credentials.AwsSessionCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;

class TokenTest {
  @ParameterizedTest
  @CsvSource({
    "eu-west-1, sts.eu-west-1.amazonaws.com",
    "cn-north-1, sts.cn-north-1.amazonaws.com.cn",
    "us-gov-west-1, sts.us-gov-west-1.amazonaws.com",
    "us-iso-east-1, sts.us-iso-east-1.c2s.ic.gov"
  })
  void isARequestToThePartitionsStsWhoseSignatureCoversTheCluster(String region, String host)
      throws GeneralSecurityException {
    String token;
    try (AwsConnection aws =
        AwsConnection.builder()
            .region(region)
            .endpoint(URI.create("http://127.0.0.1:1"))
            .credentials(
                StaticCredentialsProvider.create(
                    AwsSessionCredentials.create("id", "secret", "a/b")))
            .build()) {
      token = Token.of(aws, "shop");
    }

    assertThat(token).matches("k8s-aws-v1\\.[A-Za-z0-9_-]+");
    URI request = URI.create(new String(Base64.getUrlDecoder().decode(token.substring(11)), UTF_8));
    Map<String, String> query =
        new TreeMap<>(
            Stream.of(request.getRawQuery().split("&", -1))
                .map(pair -> pair.split("=", 2))
                .collect(toMap(pair -> pair[0], pair -> pair[1])));
    assertThat(request).hasScheme("https").hasHost(host).hasPath("/");
    assertThat(query)
        .containsAllEntriesOf(
            Map.of(
                "Action",
                "GetCallerIdentity",
                "Version",
                "2011-06-15",
                "X-Amz-Expires",
                "60",
                "X-Amz-SignedHeaders",
                "host%3Bx-k8s-aws-id",
                "X-Amz-Security-Token",
                "a%2Fb"));

    // Signature Version 4, worked out as STS would.
    String signature = query.remove("X-Amz-Signature");
    String time = query.get("X-Amz-Date");
    List<String> scope = List.of(time.substring(0, 8), region, "sts", "aws4_request");
    String canonical =
        String.join(
            "\n",
            "GET",
            "/",
            query.entrySet().stream().map(Object::toString).collect(joining("&")),
            "host:" + host,
            "x-k8s-aws-id:shop",
            "",
            "host;x-k8s-aws-id",
            Digests.sha256(""));
    byte[] key = "AWS4secret".getBytes(UTF_8);
    for (String part :
        Stream.concat(
                scope.stream(),
                Stream.of(
                    String.join(
                        "\n",
                        "AWS4-HMAC-SHA256",
                        time,
                        String.join("/", scope),
                        Digests.sha256(canonical))))
            .toList()) {
      Mac mac = Mac.getInstance("HmacSHA256");
      mac.init(new SecretKeySpec(key, "HmacSHA256"));
      key = mac.doFinal(part.getBytes(UTF_8));
    }
    assertThat(signature).isEqualTo(HexFormat.of().formatHex(key));
  }
}
