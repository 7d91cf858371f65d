package io.nodepools.internal.files;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.net.InetAddresses;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.SecureRandom;
import java.security.Signature;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Locale;
import javax.security.auth.x500.X500Principal;

/** Signs X.509 certificates, laid out as in RFC 5280, with an authority's RSA or EC key. */
public final class CertificateSigner {
  private static final byte[] VERSION_3 = Der.value(Der.CONTEXT_0, Der.integer(BigInteger.TWO));
  private static final byte[] SHA256_WITH_RSA =
      Der.sequence(Der.oid("2a864886f70d01010b"), Der.value(0x05));
  private static final byte[] SHA256_WITH_ECDSA = Der.sequence(Der.oid("2a8648ce3d040302"));
  private static final byte[] TRUE = Der.value(0x01, new byte[] {-1});
  private static final int EXTENSIONS = 0xa3;
  private static final int DNS_NAME = 0x82;
  private static final int IP_ADDRESS = 0x87;
  private static final int UTC_TIME = 0x17;
  private static final int GENERALIZED_TIME = 0x18;

  private final X500Principal issuer;
  private final PrivateKey key;

  public CertificateSigner(X500Principal issuer, PrivateKey key) {
    this.issuer = issuer;
    this.key = key;
  }

  /** The extension of an authority's own certificate: basic constraints, with CA:TRUE. */
  public static byte[] forAuthority() {
    return Der.sequence(Der.oid("551d13"), TRUE, Der.value(Der.OCTET_STRING, Der.sequence(TRUE)));
  }

  /** The extension of a client's certificate: the extended key usage clientAuth. */
  public static byte[] forClient() {
    return extension("551d25", Der.oid("2b06010505070302"));
  }

  /** The extension of a server's certificate: its DNS names and IP addresses. */
  public static byte[] forHosts(String... hosts) {
    return extension(
        "551d11", Arrays.stream(hosts).map(CertificateSigner::host).toArray(byte[][]::new));
  }

  /** Returns the certificate as PEM. */
  public String sign(
      X500Principal subject, PublicKey subjectKey, Instant from, Instant until, byte[] extension)
      throws GeneralSecurityException {
    boolean rsa = key.getAlgorithm().equals("RSA");
    byte[] algorithm = rsa ? SHA256_WITH_RSA : SHA256_WITH_ECDSA;
    byte[] signed =
        Der.sequence(
            VERSION_3,
            Der.integer(new BigInteger(120, new SecureRandom()).add(BigInteger.ONE)),
            algorithm,
            issuer.getEncoded(),
            Der.sequence(time(from), time(until)),
            subject.getEncoded(),
            subjectKey.getEncoded(),
            Der.value(EXTENSIONS, Der.sequence(extension)));
    Signature signature = Signature.getInstance(rsa ? "SHA256withRSA" : "SHA256withECDSA");
    signature.initSign(key);
    signature.update(signed);
    byte[] noUnusedBits = {0};
    return Pem.encode(
        "CERTIFICATE",
        Der.sequence(signed, algorithm, Der.value(Der.BIT_STRING, noUnusedBits, signature.sign())));
  }

  private static byte[] extension(String oid, byte[]... items) {
    return Der.sequence(Der.oid(oid), Der.value(Der.OCTET_STRING, Der.sequence(items)));
  }

  private static byte[] host(String host) {
    return InetAddresses.isInetAddress(host)
        ? Der.value(IP_ADDRESS, InetAddresses.forString(host).getAddress())
        : Der.value(DNS_NAME, host.getBytes(US_ASCII));
  }

  /** A year has two digits until 2049, and four from then on. */
  private static byte[] time(Instant instant) {
    OffsetDateTime time = instant.atOffset(ZoneOffset.UTC);
    boolean early = time.getYear() < 2050;
    String pattern = (early ? "uu" : "uuuu") + "MMddHHmmss'Z'";
    String text = DateTimeFormatter.ofPattern(pattern, Locale.ROOT).format(time);
    return Der.value(early ? UTC_TIME : GENERALIZED_TIME, text.getBytes(US_ASCII));
  }
}
