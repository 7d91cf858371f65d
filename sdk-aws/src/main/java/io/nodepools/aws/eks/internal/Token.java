package io.nodepools.aws.eks.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.NodepoolException;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.internal.SdkFeature;
import java.net.URI;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.CompletionException;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.http.SdkHttpMethod;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4FamilyHttpSigner.AuthLocation;
import software.amazon.awssdk.http.auth.aws.signer.AwsV4HttpSigner;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.services.sts.endpoints.StsEndpointProvider;

/** EKS's bearer token: a signed request to STS, which is not sent from here but by the cluster. */
public final class Token {
  private Token() {}

  @SuppressWarnings("deprecation") // Older SDKs lack the successor of Endpoint.url().
  public static String of(AwsConnection aws, String cluster) {
    URI sts =
        StsEndpointProvider.defaultProvider()
            .resolveEndpoint(where -> where.region(aws.region()))
            .join()
            .url();
    SdkHttpRequest request =
        SdkHttpRequest.builder()
            .method(SdkHttpMethod.GET)
            .uri(sts)
            .encodedPath("/")
            .putRawQueryParameter("Action", "GetCallerIdentity")
            .putRawQueryParameter("Version", "2011-06-15")
            .putHeader("x-k8s-aws-id", cluster)
            .build();
    AwsCredentialsIdentity identity = credentials(aws);
    URI signed =
        AwsV4HttpSigner.create()
            .sign(
                signing ->
                    signing
                        .identity(identity)
                        .request(request)
                        .putProperty(AwsV4HttpSigner.SERVICE_SIGNING_NAME, "sts")
                        .putProperty(AwsV4HttpSigner.REGION_NAME, aws.region().id())
                        .putProperty(AwsV4HttpSigner.AUTH_LOCATION, AuthLocation.QUERY_STRING)
                        .putProperty(AwsV4HttpSigner.EXPIRATION_DURATION, Duration.ofSeconds(60)))
            .request()
            .getUri();
    return "k8s-aws-v1."
        + Base64.getUrlEncoder().withoutPadding().encodeToString(signed.toString().getBytes(UTF_8));
  }

  private static AwsCredentialsIdentity credentials(AwsConnection aws) {
    try {
      return aws.credentials().resolveIdentity().join();
    } catch (SdkException | CompletionException e) {
      throw new NodepoolException(
          NodepoolException.Code.CONFIGURATION,
          "No AWS credentials were found for the cluster's token" + SdkFeature.loginHint(),
          e);
    }
  }
}
