package io.nodepools.testkit.internal;

import io.nodepools.internal.files.CertificateSigner;
import io.nodepools.internal.files.Pem;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.spec.ECGenParameterSpec;
import java.time.Duration;
import java.time.Instant;
import javax.security.auth.x500.X500Principal;

/** A throwaway certificate authority for one control plane. */
public final class CertificateAuthority {
  private static final X500Principal NAME = new X500Principal("CN=nodepools-local");

  /** A certificate and its private key, as PEM. */
  public record Issued(String certificate, String key) {}

  private final KeyPair keys = newKeys();
  private final String certificate = sign(NAME, keys, CertificateSigner.forAuthority());

  public String certificate() {
    return certificate;
  }

  /** Issues a certificate that serves both as this user's and as a loopback server's. */
  public Issued issue(String commonName) {
    KeyPair subject = newKeys();
    // The second is the Service "kubernetes", where Services have their usual range.
    byte[] hosts = CertificateSigner.forHosts("127.0.0.1", "10.96.0.1", "kubernetes");
    return new Issued(
        sign(new X500Principal("CN=" + commonName), subject, hosts),
        Pem.encode("PRIVATE KEY", subject.getPrivate().getEncoded()));
  }

  /** Returns a key for signing service account tokens. */
  static String newSigningKey() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
      generator.initialize(2048);
      return Pem.encode("PRIVATE KEY", generator.generateKeyPair().getPrivate().getEncoded());
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private String sign(X500Principal name, KeyPair subject, byte[] extension) {
    Instant now = Instant.now();
    try {
      return new CertificateSigner(NAME, keys.getPrivate())
          .sign(
              name,
              subject.getPublic(),
              now.minus(Duration.ofHours(1)),
              now.plus(Duration.ofDays(30)),
              extension);
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }

  private static KeyPair newKeys() {
    try {
      KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
      generator.initialize(new ECGenParameterSpec("secp256r1"));
      return generator.generateKeyPair();
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
