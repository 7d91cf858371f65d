package io.nodepools.aws.kops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Instant;
import java.util.Arrays;
import java.util.Base64;
import java.util.Date;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.BasicConstraints;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.OperatorCreationException;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** Documents, keys and assertions that the kops tests share. */
final class Samples {
  static final String CLUSTER = "prod.example.test";
  static final String DOCKER_CONFIG =
      "{\"auths\":{\"registry.example.test\":{\"auth\":\"aHVudGVyMg==\"}}}";

  private Samples() {}

  static KopsCluster.Builder cluster(String name) {
    return KopsCluster.builder(name)
        .kubernetesVersion("1.34.3")
        .cloudProvider("aws")
        .networkCidr("172.20.0.0/16")
        .addSubnet("a", "eu-west-1a", "Public", "172.20.0.0/20")
        .addEtcdCluster("main", List.of("control-a"));
  }

  static KopsSpec.Builder spec() {
    return KopsSpec.builder().machineType("m5.large").image("example/image").addSubnet("a");
  }

  static InstanceGroup.Builder group(String name, int size) {
    return group(name, KopsSpec.Role.NODE, size);
  }

  static InstanceGroup.Builder group(String name, KopsSpec.Role role, int size) {
    return InstanceGroup.builder(name, spec().role(role).build()).minSize(size).maxSize(size);
  }

  /** A well-formed Ed25519 public key whose bytes are all this one. */
  static String sshKey(int fill) {
    byte[] point = new byte[32];
    Arrays.fill(point, (byte) fill);
    ByteBuffer blob =
        ByteBuffer.allocate(51).putInt(11).put("ssh-ed25519".getBytes(UTF_8)).putInt(32).put(point);
    return "ssh-ed25519 " + Base64.getEncoder().encodeToString(blob.array()) + " admin";
  }

  /** A new authority with an {@code RSA} or {@code EC} key, in PKCS#8. */
  @SuppressWarnings("JavaUtilDate") // Bouncy Castle takes nothing else.
  static ClusterSecrets authority(String algorithm) {
    try {
      boolean rsa = algorithm.equals("RSA");
      KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
      generator.initialize(rsa ? 2048 : 256);
      KeyPair keys = generator.generateKeyPair();
      X500Name name = new X500Name("CN=kubernetes-ca");
      Instant now = Instant.now();
      byte[] certificate =
          new JcaX509v3CertificateBuilder(
                  name,
                  BigInteger.valueOf(7),
                  Date.from(now.minusSeconds(7200)),
                  Date.from(now.plusSeconds(86_400)),
                  name,
                  keys.getPublic())
              .addExtension(Extension.basicConstraints, true, new BasicConstraints(true))
              .build(
                  new JcaContentSignerBuilder(rsa ? "SHA256withRSA" : "SHA256withECDSA")
                      .build(keys.getPrivate()))
              .getEncoded();
      return ClusterSecrets.builder()
          .caCertificate(pem("CERTIFICATE", certificate))
          .caKey(pem("PRIVATE KEY", keys.getPrivate().getEncoded()))
          .build();
    } catch (GeneralSecurityException | IOException | OperatorCreationException e) {
      throw new IllegalStateException(e);
    }
  }

  static NodepoolException failure(Code code, ThrowingCallable call) {
    NodepoolException failure = catchThrowableOfType(NodepoolException.class, call);
    assertThat(failure).as("the failure").isNotNull();
    assertThat(failure.code()).as(failure.getMessage()).isEqualTo(code);
    return failure;
  }

  static NodepoolException refusal(Code code, ThrowingCallable call) {
    NodepoolException failure = failure(code, call);
    assertThat(failure.effect())
        .as(failure.getMessage())
        .isEqualTo(NodepoolException.Effect.NOTHING_CHANGED);
    return failure;
  }

  private static String pem(String type, byte[] der) {
    return "-----BEGIN %s-----\n%s\n-----END %s-----\n"
        .formatted(type, Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(der), type);
  }
}
