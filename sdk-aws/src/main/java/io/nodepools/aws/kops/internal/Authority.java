package io.nodepools.aws.kops.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.internal.files.CertificateSigner;
import io.nodepools.internal.files.Pem;
import io.nodepools.internal.files.PrivateKeys;
import java.io.ByteArrayInputStream;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.Signature;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.InvalidKeySpecException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.security.auth.x500.X500Principal;

/**
 * A certificate authority whose key is known to match its certificate. Failures have no cause
 * attached, since a parser's message may quote key material.
 */
public final class Authority {
  /** Allows for a server whose clock is behind. */
  private static final Duration BACKDATING = Duration.ofHours(1);

  private final X509Certificate certificate;
  private final PrivateKey key;

  /** A client certificate and its key, as PEM. */
  public record Credential(String certificate, String key) {
    @Override
    public String toString() {
      return "Credential";
    }
  }

  private Authority(X509Certificate certificate, PrivateKey key) {
    this.certificate = certificate;
    this.key = key;
  }

  public static Authority parse(String certificatePem, String keyPem) {
    Authority authority = new Authority(certificate(certificatePem), key(keyPem));
    if (!authority.keyMatches()) {
      throw new IllegalArgumentException("caKey is not the key of caCertificate");
    }
    if (authority.certificate.getBasicConstraints() < 0) {
      throw new IllegalArgumentException(
          "caCertificate is not that of an authority: it lacks CA:TRUE");
    }
    return authority;
  }

  public static X509Certificate certificate(String pem) {
    Matcher block =
        Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----").matcher(pem);
    List<String> blocks = block.results().map(found -> found.group()).toList();
    if (blocks.size() != 1) {
      throw new IllegalArgumentException(
          "caCertificate must hold one PEM certificate, not " + blocks.size());
    }
    try {
      return (X509Certificate)
          CertificateFactory.getInstance("X.509")
              .generateCertificate(new ByteArrayInputStream(blocks.get(0).getBytes(UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalArgumentException("caCertificate is damaged");
    }
  }

  public X509Certificate certificate() {
    return certificate;
  }

  public String certificatePem() {
    try {
      return Pem.encode("CERTIFICATE", certificate.getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  /** The key as kops writes it: PKCS#1 for RSA, SEC1 with the curve's name for EC. */
  public String keyPem() {
    return PrivateKeys.traditionalPem(key);
  }

  /** Signs a new administrator's certificate. */
  public Credential issueAdmin(Instant now, Duration lifetime) {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(256);
      KeyPair subject = generator.generateKeyPair();
      return new Credential(
          new CertificateSigner(certificate.getSubjectX500Principal(), key)
              .sign(
                  new X500Principal("CN=nodepools,O=system:masters"),
                  subject.getPublic(),
                  now.minus(BACKDATING),
                  now.plus(lifetime),
                  CertificateSigner.forClient()),
          Pem.encode("PRIVATE KEY", subject.getPrivate().getEncoded()));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("Could not sign a client certificate", e);
    }
  }

  private boolean keyMatches() {
    try {
      byte[] message = certificate.getEncoded();
      Signature signature = Signature.getInstance(algorithm());
      signature.initSign(key);
      signature.update(message);
      byte[] signed = signature.sign();
      signature.initVerify(certificate.getPublicKey());
      signature.update(message);
      return signature.verify(signed);
    } catch (GeneralSecurityException ofAnotherKind) {
      return false;
    }
  }

  private String algorithm() {
    return key.getAlgorithm().equals("RSA") ? "SHA256withRSA" : "SHA256withECDSA";
  }

  private static PrivateKey key(String pem) {
    try {
      PrivateKey key = Pem.privateKey(pem);
      if (key.getAlgorithm().matches("RSA|EC")) {
        return key;
      }
    } catch (InvalidKeySpecException e) {
      throw new IllegalArgumentException("caKey is damaged");
    } catch (GeneralSecurityException absent) {
      // Reported below.
    }
    throw new IllegalArgumentException(
        "caKey must hold an unencrypted RSA or EC private key as PEM");
  }
}
