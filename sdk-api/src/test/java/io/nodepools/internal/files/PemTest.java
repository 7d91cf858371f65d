package io.nodepools.internal.files;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.io.StringWriter;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.cert.X509Certificate;
import java.security.interfaces.ECPrivateKey;
import java.security.spec.ECPrivateKeySpec;
import java.security.spec.InvalidKeySpecException;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import javax.security.auth.x500.X500Principal;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.openssl.jcajce.JcaPEMWriter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Bouncy Castle and the JDK read what we write, and write what we read. */
class PemTest {
  @ParameterizedTest
  @CsvSource({
    "RSA,1024",
    "EC,256",
    "EC,521",
    "Ed25519,255",
    "Ed448,448",
    "RSASSA-PSS,1024",
    "DSA,1024"
  })
  void readsPkcs8(String algorithm, int bits) throws Exception {
    PrivateKey key = keys(algorithm, bits).getPrivate();

    assertThat(Pem.privateKey(Pem.encode("PRIVATE KEY", key.getEncoded()))).isEqualTo(key);
  }

  @ParameterizedTest
  @CsvSource({"RSA,1024", "EC,256", "EC,384", "EC,521", "DSA,1024"})
  void readsTraditionalKeysAmongOtherText(String algorithm, int bits) throws Exception {
    PrivateKey key = keys(algorithm, bits).getPrivate();
    String pem = traditional(key);
    assertThat(pem).startsWith("-----BEGIN " + algorithm);

    for (String text :
        List.of(
            "\uFEFF" + pem.replace("\n", " \r\n"),
            "Bag Attributes\n" + Pem.encode("EC PARAMETERS", new byte[3]) + pem + "more",
            pem.replaceFirst("KEY-----", "$0\nComment: made-up\n"),
            pem.replaceFirst("KEY-----", "$0\nFriendly Name: x\n"),
            pem.replaceAll("(?m)^", "# ") + pem,
            "# from -----BEGIN PRIVATE KEY----- on\n" + pem,
            encrypted(pem) + pem)) {
      assertThat(traditional(Pem.privateKey(text))).isEqualTo(pem);
    }
  }

  @Test
  void findsNoKeyInEncryptedOnes() throws Exception {
    String pem = encrypted(traditional(keys("EC", 256).getPrivate()));

    assertThatThrownBy(() -> Pem.privateKey(pem + Pem.encode("ENCRYPTED PRIVATE KEY", new byte[9])))
        .hasMessage("no unencrypted private key was found");
  }

  @ParameterizedTest
  @ValueSource(strings = {"RSA ", "EC ", "DSA ", ""})
  void callsEveryShortenedKeyDamaged(String prefix) throws Exception {
    byte[] whole = keys("EC", 256).getPrivate().getEncoded();
    for (int length = 0; length < whole.length; length++) {
      String pem = Pem.encode(prefix + "PRIVATE KEY", Arrays.copyOf(whole, length));
      for (String text : List.of(pem, pem.substring(0, pem.indexOf("-----END")))) {
        assertThatThrownBy(() -> Pem.privateKey(text))
            .isInstanceOf(InvalidKeySpecException.class)
            .hasMessage("the private key is damaged");
      }
    }
  }

  @Test
  void writesTraditionalKeys() throws Exception {
    PrivateKey rsa = keys("RSA", 1024).getPrivate();
    ECPrivateKey ec = (ECPrivateKey) keys("EC", 521).getPrivate();
    PrivateKey small =
        KeyFactory.getInstance("EC")
            .generatePrivate(new ECPrivateKeySpec(BigInteger.TEN, ec.getParams()));

    for (PrivateKey key : List.of(rsa, ec, small)) {
      assertThat(PrivateKeys.traditionalPem(key)).isEqualTo(traditional(key));
    }
  }

  @ParameterizedTest
  @CsvSource({"RSA,1024", "EC,256"})
  void signsCertificates(String algorithm, int bits) throws Exception {
    KeyPair keys = keys(algorithm, bits);
    X500Principal issuer = new X500Principal("CN=authority");
    X500Principal subject = new X500Principal("CN=user,O=system:masters");
    Instant from = Instant.parse("2049-12-31T23:59:59Z");
    Instant until = from.plusSeconds(1);
    CertificateSigner signer = new CertificateSigner(issuer, keys.getPrivate());
    String chain = "";
    for (byte[] extension :
        List.of(
            CertificateSigner.forAuthority(),
            CertificateSigner.forClient(),
            CertificateSigner.forHosts("127.0.0.1", "a.example"))) {
      chain += signer.sign(subject, keys.getPublic(), from, until, extension);
    }

    X509Certificate[] signed = Pem.certificates(chain);
    for (X509Certificate certificate : signed) {
      certificate.verify(keys.getPublic());
      assertThat(certificate.getIssuerX500Principal()).isEqualTo(issuer);
      assertThat(certificate.getSubjectX500Principal()).isEqualTo(subject);
      assertThat(certificate.getNotBefore()).isEqualTo(from);
      assertThat(certificate.getNotAfter()).isEqualTo(until);
    }
    assertThat(signed)
        .extracting(one -> one.getBasicConstraints() >= 0)
        .containsExactly(true, false, false);
    assertThat(signed[1].getExtendedKeyUsage()).containsExactly("1.3.6.1.5.5.7.3.2");
    assertThat(signed[2].getSubjectAlternativeNames())
        .containsExactly(List.of(7, "127.0.0.1"), List.of(2, "a.example"));
  }

  private static KeyPair keys(String algorithm, int bits) throws GeneralSecurityException {
    KeyPairGenerator generator = KeyPairGenerator.getInstance(algorithm);
    generator.initialize(bits);
    return generator.generateKeyPair();
  }

  private static String traditional(PrivateKey key) throws IOException {
    if (key instanceof ECPrivateKey ec) {
      // Bouncy Castle's writer would leave out the curve.
      return Pem.encode(
          "EC PRIVATE KEY",
          new org.bouncycastle.asn1.sec.ECPrivateKey(
                  ec.getParams().getOrder().bitLength(),
                  ec.getS(),
                  null,
                  PrivateKeyInfo.getInstance(key.getEncoded())
                      .getPrivateKeyAlgorithm()
                      .getParameters())
              .getEncoded());
    }
    StringWriter text = new StringWriter();
    try (JcaPEMWriter writer = new JcaPEMWriter(text)) {
      writer.writeObject(key);
    }
    return text.toString().replace("\r", "");
  }

  private static String encrypted(String pem) {
    return pem.replaceFirst("KEY-----", "$0\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n");
  }
}
