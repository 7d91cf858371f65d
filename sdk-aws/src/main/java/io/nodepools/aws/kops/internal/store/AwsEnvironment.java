package io.nodepools.aws.kops.internal.store;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.internal.SdkFeature;
import java.util.HashMap;
import java.util.Map;
import software.amazon.awssdk.auth.credentials.DefaultCredentialsProvider;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.identity.spi.AwsCredentialsIdentity;
import software.amazon.awssdk.identity.spi.AwsSessionCredentialsIdentity;
import software.amazon.awssdk.utils.CompletableFutureUtils;

/** The variables that make the kops program act in the same account as a connection. */
public final class AwsEnvironment {
  private AwsEnvironment() {}

  /** An empty value means that the variable must not be inherited. */
  public static Map<String, String> of(AwsConnection aws) {
    Map<String, String> variables = new HashMap<>(Map.of("AWS_REGION", aws.region().id()));
    aws.endpoint().ifPresent(endpoint -> variables.put("AWS_ENDPOINT_URL", endpoint.toString()));
    // kops finds the standard credentials itself, and can then renew them during a long run.
    if (!(aws.credentials() instanceof DefaultCredentialsProvider)) {
      AwsCredentialsIdentity keys = keysOf(aws);
      variables.put("AWS_ACCESS_KEY_ID", keys.accessKeyId());
      variables.put("AWS_SECRET_ACCESS_KEY", keys.secretAccessKey());
      variables.put(
          "AWS_SESSION_TOKEN",
          keys instanceof AwsSessionCredentialsIdentity session ? session.sessionToken() : "");
      variables.put("AWS_PROFILE", "");
    }
    return variables;
  }

  static AwsCredentialsIdentity keysOf(AwsConnection aws) {
    try {
      return CompletableFutureUtils.joinLikeSync(aws.credentials().resolveIdentity());
    } catch (SdkException e) {
      throw new NodepoolException(
          Code.CONFIGURATION, "No AWS credentials were found for kops" + SdkFeature.loginHint(), e);
    }
  }
}
