package io.nodepools.internal.files;

import java.math.BigInteger;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.NoSuchAlgorithmException;
import java.security.PrivateKey;
import java.security.interfaces.ECPrivateKey;
import java.security.spec.DSAPrivateKeySpec;
import java.security.spec.InvalidKeySpecException;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.List;

/** Converts between OpenSSL's traditional key formats and PKCS#8, the only one the JDK reads. */
public final class PrivateKeys {
  private static final byte[] RSA = Der.oid("2a864886f70d010101");
  private static final byte[] EC = Der.oid("2a8648ce3d0201");
  private static final byte[] NULL = Der.value(0x05);

  private PrivateKeys() {}

  /** Reads the bytes of a PEM block whose type is this prefix and then {@code PRIVATE KEY}. */
  static PrivateKey read(String prefix, byte[] der) throws GeneralSecurityException {
    return switch (prefix) {
      case "RSA " -> ofPkcs8(pkcs8(RSA, NULL, der));
      case "EC " -> ofPkcs8(pkcs8(EC, curveOf(der), der));
      case "DSA " -> ofDsa(der);
      default -> ofPkcs8(der);
    };
  }

  /** Writes an RSA key as PKCS#1, and an EC key as SEC 1 with its curve's name. */
  public static String traditionalPem(PrivateKey key) {
    List<byte[]> pkcs8 = Der.parts(key.getEncoded());
    if (!(key instanceof ECPrivateKey ec)) {
      return Pem.encode("RSA PRIVATE KEY", Der.contents(pkcs8.get(2)));
    }
    byte[] secret = Pem.unsigned(ec.getS());
    byte[] padding = new byte[(ec.getParams().getOrder().bitLength() + 7) / 8 - secret.length];
    return Pem.encode(
        "EC PRIVATE KEY",
        Der.sequence(
            Der.integer(BigInteger.ONE),
            Der.value(Der.OCTET_STRING, padding, secret),
            Der.value(Der.CONTEXT_0, Der.parts(pkcs8.get(1)).get(1))));
  }

  private static byte[] pkcs8(byte[] algorithm, byte[] parameters, byte[] key) {
    return Der.sequence(
        Der.integer(BigInteger.ZERO),
        Der.sequence(algorithm, parameters),
        Der.value(Der.OCTET_STRING, key));
  }

  private static byte[] curveOf(byte[] sec1) throws InvalidKeySpecException {
    for (byte[] part : Der.parts(sec1)) {
      if (Der.hasTag(part, Der.CONTEXT_0)) {
        return Der.contents(part);
      }
    }
    throw new InvalidKeySpecException("the key names no curve");
  }

  /** A key factory refuses the keys of other algorithms. */
  private static PrivateKey ofPkcs8(byte[] der) throws InvalidKeySpecException {
    for (String algorithm : List.of("RSA", "EC", "EdDSA", "RSASSA-PSS", "DSA", "XDH")) {
      try {
        return KeyFactory.getInstance(algorithm).generatePrivate(new PKCS8EncodedKeySpec(der));
      } catch (InvalidKeySpecException | NoSuchAlgorithmException e) {
        // The next may read it.
      }
    }
    throw new InvalidKeySpecException("no algorithm reads the key");
  }

  /** The numbers are a version, p, q, g, the public key and the private key. */
  private static PrivateKey ofDsa(byte[] der) throws GeneralSecurityException {
    List<BigInteger> numbers =
        Der.parts(der).stream().map(part -> new BigInteger(Der.contents(part))).toList();
    if (numbers.size() != 6) {
      throw new InvalidKeySpecException("a DSA key has six numbers");
    }
    return KeyFactory.getInstance("DSA")
        .generatePrivate(
            new DSAPrivateKeySpec(numbers.get(5), numbers.get(1), numbers.get(2), numbers.get(3)));
  }
}
