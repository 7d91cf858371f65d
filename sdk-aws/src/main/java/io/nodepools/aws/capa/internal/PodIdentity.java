package io.nodepools.aws.capa.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.aws.internal.Aws;
import io.nodepools.internal.Digests;
import io.nodepools.internal.Json;
import io.nodepools.internal.files.Pem;
import io.nodepools.spi.Call;
import io.nodepools.spi.kube.Resource;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.interfaces.RSAPublicKey;
import java.security.spec.X509EncodedKeySpec;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.iam.IamClient;
import software.amazon.awssdk.services.s3.S3Client;

/**
 * Makes IAM trust the cluster's service account tokens. The signing key lies in the Secret from
 * which Cluster API gives it to the control plane, and the bucket holds only public documents.
 */
record PodIdentity(CapaSteps steps, AwsAccount account, ClusterRecord record) {
  static final String KEYS = "openid/v1/jwks";
  private static final String DISCOVERY = ".well-known/openid-configuration";

  void ensure(ClusterReading reading) {
    RSAPublicKey key = signingKey(reading);
    Call call = steps.call;
    String bucket = record.bucket();
    String owner = record.account();
    boolean exists = bucketExists();
    if (!exists) {
      account
          .permissions()
          .need(bucketArn(), "s3:CreateBucket", "s3:GetBucketLocation", "s3:GetBucketPolicy");
      steps.add(
          "Create the bucket for the issuer's public documents",
          () ->
              Aws.write(
                  call,
                  "s3:CreateBucket",
                  () -> s3().createBucket(request -> request.bucket(bucket))));
    }
    if (!exists
        || Aws.find(
                call,
                "s3:GetBucketPolicy",
                () ->
                    s3().getBucketPolicy(
                            request -> request.bucket(bucket).expectedBucketOwner(owner)))
            .isEmpty()) {
      account
          .permissions()
          .need(bucketArn(), "s3:PutBucketPublicAccessBlock", "s3:PutBucketPolicy");
      steps.add("Let anybody read those two documents, and nothing else", this::publish);
    }
    documents(key)
        .forEach(
            (path, text) -> {
              if (!exists
                  || Aws.find(
                          call,
                          "s3:GetObject",
                          () ->
                              s3().getObjectAsBytes(
                                      request ->
                                          request
                                              .bucket(bucket)
                                              .key(path)
                                              .expectedBucketOwner(owner)))
                      .filter(found -> Arrays.equals(found.asByteArray(), text.getBytes(UTF_8)))
                      .isEmpty()) {
                account.permissions().need(bucketArn() + "/" + path, "s3:PutObject");
                steps.add(
                    "Publish the issuer's " + path,
                    () ->
                        Aws.write(
                            call,
                            "s3:PutObject",
                            () ->
                                s3().putObject(
                                        request ->
                                            request
                                                .bucket(bucket)
                                                .key(path)
                                                .expectedBucketOwner(owner)
                                                .contentType("application/json"),
                                        RequestBody.fromString(text))));
              }
            });
    if (!providerExists()) {
      account
          .permissions()
          .need(providerArn(), "iam:CreateOpenIDConnectProvider", "iam:TagOpenIDConnectProvider");
      steps.add(
          "Create the IAM OIDC provider",
          () ->
              Aws.create(
                  call,
                  "iam:CreateOpenIDConnectProvider",
                  () ->
                      iam()
                          .createOpenIDConnectProvider(
                              request ->
                                  request
                                      .url(record.issuer().orElseThrow())
                                      .clientIDList("sts.amazonaws.com")
                                      .tags(MachineRoles.tag(steps.location)))));
    }
  }

  /** The provider goes first: whoever took the name of a deleted bucket would be trusted by it. */
  void remove() {
    if (providerExists()) {
      account.permissions().need(providerArn(), "iam:DeleteOpenIDConnectProvider");
      steps.add(
          "Delete IAM OIDC provider " + record.issuerHost(),
          () ->
              Aws.delete(
                  steps.call,
                  "iam:DeleteOpenIDConnectProvider",
                  () ->
                      iam()
                          .deleteOpenIDConnectProvider(
                              request -> request.openIDConnectProviderArn(providerArn()))));
    }
    if (bucketExists()) {
      account.permissions().need(bucketArn(), "s3:DeleteBucket");
      account.permissions().need(bucketArn() + "/" + KEYS, "s3:DeleteObject");
      steps.add("Delete bucket " + record.bucket(), this::deleteBucket);
    }
  }

  private void deleteBucket() {
    Call call = steps.call;
    for (String path : List.of(DISCOVERY, KEYS)) {
      Aws.delete(
          call,
          "s3:DeleteObject",
          () ->
              s3().deleteObject(
                      request ->
                          request
                              .bucket(record.bucket())
                              .key(path)
                              .expectedBucketOwner(record.account())));
    }
    try {
      Aws.delete(
          call,
          "s3:DeleteBucket",
          () ->
              s3().deleteBucket(
                      request ->
                          request.bucket(record.bucket()).expectedBucketOwner(record.account())));
    } catch (NodepoolException e) {
      if (!Aws.errorCode(e).equals("BucketNotEmpty")) {
        throw e;
      }
      call.warn(
          "bucket " + record.bucket() + " stays, since somebody else has put objects into it");
    }
  }

  private void publish() {
    Aws.write(
        steps.call,
        "s3:PutBucketPublicAccessBlock",
        () ->
            s3().putPublicAccessBlock(
                    request ->
                        request
                            .bucket(record.bucket())
                            .expectedBucketOwner(record.account())
                            .publicAccessBlockConfiguration(
                                block ->
                                    block
                                        .blockPublicAcls(true)
                                        .ignorePublicAcls(true)
                                        .blockPublicPolicy(false)
                                        .restrictPublicBuckets(false))));
    String prefix = bucketArn() + "/";
    JsonObject policy =
        MachineRoles.document(
            Json.object(
                "Effect",
                "Allow",
                "Principal",
                "*",
                "Action",
                "s3:GetObject",
                "Resource",
                List.of(prefix + DISCOVERY, prefix + KEYS)));
    Aws.write(
        steps.call,
        "s3:PutBucketPolicy",
        () ->
            s3().putBucketPolicy(
                    request ->
                        request
                            .bucket(record.bucket())
                            .expectedBucketOwner(record.account())
                            .policy(policy.toString())));
  }

  /** A key is made once. Another would invalidate every token of a running cluster. */
  private RSAPublicKey signingKey(ClusterReading reading) {
    Resource secret = steps.location.object(CapaKind.SECRET, steps.location.name() + "-sa");
    String which = ClusterReading.describe(CapaKind.SECRET, secret);
    Optional<JsonObject> stored = reading.claim(CapaKind.SECRET, secret);
    try {
      if (stored.isPresent()) {
        String pem =
            ClusterReading.entry(stored.get(), "tls.crt").replaceAll("-----[A-Z ]+-----", "");
        return (RSAPublicKey)
            KeyFactory.getInstance("RSA")
                .generatePublic(new X509EncodedKeySpec(Base64.getMimeDecoder().decode(pem)));
      }
      if (reading.own(CapaKind.CONTROL_PLANE, steps.location.controlPlaneName()).isPresent()) {
        throw new NodepoolException(
            Code.NOT_FOUND,
            which + ", with the key that signs the cluster's tokens, is gone; restore it");
      }
      KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
      generator.initialize(2048);
      KeyPair pair = generator.generateKeyPair();
      steps.ensureSecret(
          reading,
          secret,
          "cluster.x-k8s.io/secret",
          Map.of(
              "tls.crt",
              pem("PUBLIC KEY", pair.getPublic().getEncoded()),
              "tls.key",
              pem("PRIVATE KEY", pair.getPrivate().getEncoded())));
      return (RSAPublicKey) pair.getPublic();
    } catch (GeneralSecurityException | IllegalArgumentException e) {
      throw new NodepoolException(
          Code.CONFLICT, which + " has no RSA public key in its entry tls.crt", e);
    }
  }

  private Map<String, String> documents(RSAPublicKey key) {
    String issuer = record.issuer().orElseThrow();
    // The API server names a key by this hash, in each token's header.
    byte[] keyId = HexFormat.of().parseHex(Digests.sha256(key.getEncoded()));
    JsonObject jwk =
        Json.object(
            "use",
            "sig",
            "kty",
            "RSA",
            "alg",
            "RS256",
            "kid",
            base64Url(keyId),
            "n",
            base64Url(key.getModulus()),
            "e",
            base64Url(key.getPublicExponent()));
    JsonObject discovery =
        Json.object(
            "issuer", issuer,
            "jwks_uri", issuer + "/" + KEYS,
            "authorization_endpoint", "urn:kubernetes:programmatic_authorization",
            "response_types_supported", List.of("id_token"),
            "subject_types_supported", List.of("public"),
            "id_token_signing_alg_values_supported", List.of("RS256"),
            "claims_supported", List.of("sub", "iss"));
    return new TreeMap<>(
        Map.of(
            DISCOVERY, discovery.toString(), KEYS, Json.object("keys", List.of(jwk)).toString()));
  }

  private static String pem(String type, byte[] der) {
    return ClusterReading.encoded(Pem.encode(type, der));
  }

  private static String base64Url(BigInteger number) {
    return base64Url(Pem.unsigned(number));
  }

  private static String base64Url(byte[] bytes) {
    return Base64.getUrlEncoder().withoutPadding().encodeToString(bytes);
  }

  private boolean bucketExists() {
    return Aws.find(
            steps.call,
            "s3:GetBucketLocation",
            () ->
                s3().getBucketLocation(
                        request ->
                            request.bucket(record.bucket()).expectedBucketOwner(record.account())))
        .isPresent();
  }

  private boolean providerExists() {
    return Aws.find(
            steps.call,
            "iam:GetOpenIDConnectProvider",
            () ->
                iam()
                    .getOpenIDConnectProvider(
                        request -> request.openIDConnectProviderArn(providerArn())))
        .isPresent();
  }

  private String providerArn() {
    return record.iamArn("oidc-provider/" + record.issuerHost());
  }

  private String bucketArn() {
    return "arn:" + record.partition() + ":s3:::" + record.bucket();
  }

  private S3Client s3() {
    return account.aws().client(S3Client.class);
  }

  private IamClient iam() {
    return account.aws().client(IamClient.class);
  }
}
