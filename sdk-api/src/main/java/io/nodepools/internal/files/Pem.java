package io.nodepools.internal.files;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.BaseEncoding;
import java.io.ByteArrayInputStream;
import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.PrivateKey;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.InvalidKeySpecException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and writes certificates and keys, without registering a security provider. */
public final class Pem {
  private Pem() {}

  /** Reads the blocks one by one, since bundles often have comments or a key between them. */
  public static X509Certificate[] certificates(String pem) throws GeneralSecurityException {
    Matcher block =
        Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----").matcher(pem);
    List<X509Certificate> found = new ArrayList<>();
    while (block.find()) {
      found.add(
          (X509Certificate)
              CertificateFactory.getInstance("X.509")
                  .generateCertificate(new ByteArrayInputStream(block.group().getBytes(UTF_8))));
    }
    if (found.isEmpty()) {
      throw new GeneralSecurityException("no certificate was found");
    }
    return found.toArray(X509Certificate[]::new);
  }

  /** Reads the first key that is not encrypted, and passes over all other blocks. */
  public static PrivateKey privateKey(String pem) throws GeneralSecurityException {
    Matcher block =
        Pattern.compile(
                "(?m)^[ \\t\uFEFF]*+" // Not in a comment.
                    + "-----BEGIN (RSA |EC |DSA |)PRIVATE KEY-----(?!\\s*Proc-Type: 4,ENCRYPTED)"
                    + "(?:\\s*+[^\\r\\n:]++:.*+)*+" // Headers.
                    + "([^-]*)(-----END \\1PRIVATE KEY)?")
            .matcher(pem);
    while (block.find()) {
      if (block.group(3) == null) {
        throw new InvalidKeySpecException("the private key is damaged");
      }
      try {
        return PrivateKeys.read(
            block.group(1), Base64.getDecoder().decode(block.group(2).replaceAll("\\s", "")));
      } catch (GeneralSecurityException | IllegalArgumentException e) {
        throw new InvalidKeySpecException("the private key is damaged", e);
      }
    }
    throw new GeneralSecurityException("no unencrypted private key was found");
  }

  /** A positive number's bytes without the sign byte, as key formats hold them. */
  public static byte[] unsigned(BigInteger number) {
    byte[] bytes = number.toByteArray();
    return bytes[0] == 0 ? Arrays.copyOfRange(bytes, 1, bytes.length) : bytes;
  }

  public static String encode(String type, byte[] der) {
    String body = BaseEncoding.base64().withSeparator("\n", 64).encode(der);
    return "-----BEGIN " + type + "-----\n" + body + "\n-----END " + type + "-----\n";
  }
}
