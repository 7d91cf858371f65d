package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.NodepoolException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.StringReader;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import okhttp3.OkHttpClient;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x9.X9ObjectIdentifiers;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.jspecify.annotations.Nullable;

/** Turns PEM into the JDK's TLS objects, without registering a security provider. */
final class Tls {
  private static final char[] NO_PASSWORD = new char[0];

  private Tls() {}

  static X509TrustManager trusting(byte[] pem) throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    for (Certificate certificate : certificates(pem)) {
      store.setCertificateEntry("authority-" + store.size(), certificate);
    }
    return trustManager(store);
  }

  static X509TrustManager trustingTheSystem() throws GeneralSecurityException {
    return trustManager(null);
  }

  /** For {@code insecure-skip-tls-verify}. */
  static X509TrustManager trustingAnything(OkHttpClient.Builder http) {
    http.hostnameVerifier((host, session) -> true);
    return new X509TrustManager() {
      @Override
      public void checkClientTrusted(X509Certificate[] chain, String type) {}

      @Override
      public void checkServerTrusted(X509Certificate[] chain, String type) {}

      @Override
      public X509Certificate[] getAcceptedIssuers() {
        return new X509Certificate[0];
      }
    };
  }

  /** Checks the server's certificate against this name rather than the host in its URL. */
  static void expectName(OkHttpClient.Builder http, String serverName) {
    HostnameVerifier standard = new OkHttpClient().hostnameVerifier();
    http.hostnameVerifier((host, session) -> standard.verify(serverName, session));
  }

  static List<KeyManager> presenting(byte[] certificatePem, byte[] keyPem)
      throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    store.setKeyEntry("client", privateKey(keyPem), NO_PASSWORD, certificates(certificatePem));
    KeyManagerFactory factory =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, NO_PASSWORD);
    return List.of(factory.getKeyManagers());
  }

  static OkHttpClient secure(OkHttpClient http, X509TrustManager trust, List<KeyManager> keys) {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.toArray(KeyManager[]::new), new TrustManager[] {trust}, null);
      return http.newBuilder().sslSocketFactory(context.getSocketFactory(), trust).build();
    } catch (GeneralSecurityException e) {
      throw new NodepoolException(
          NodepoolException.Code.CONFIGURATION, "Cannot set up TLS: " + e, e);
    }
  }

  /** Reads the blocks one by one, since bundles often have comments or a key between them. */
  private static Certificate[] certificates(byte[] pem) throws GeneralSecurityException {
    Matcher block =
        Pattern.compile("-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
            .matcher(new String(pem, UTF_8));
    List<Certificate> found = new ArrayList<>();
    while (block.find()) {
      found.add(
          CertificateFactory.getInstance("X.509")
              .generateCertificate(new ByteArrayInputStream(block.group().getBytes(UTF_8))));
    }
    if (found.isEmpty()) {
      throw new GeneralSecurityException("no certificate was found");
    }
    return found.toArray(Certificate[]::new);
  }

  private static PrivateKey privateKey(byte[] pem) throws GeneralSecurityException, IOException {
    JcaPEMKeyConverter converter =
        new JcaPEMKeyConverter().setAlgorithmMapping(X9ObjectIdentifiers.id_ecPublicKey, "EC");
    try (PEMParser parser =
        new PEMParser(new StringReader(new String(pem, UTF_8).replace("\uFEFF", "")))) {
      for (Object block = parser.readObject(); block != null; block = parser.readObject()) {
        if (block instanceof PEMKeyPair pair) {
          return converter.getPrivateKey(pair.getPrivateKeyInfo());
        }
        if (block instanceof PrivateKeyInfo info) {
          return converter.getPrivateKey(info);
        }
      }
    } catch (IllegalStateException | IllegalArgumentException e) {
      throw new GeneralSecurityException("the private key is damaged", e);
    }
    throw new GeneralSecurityException("no unencrypted private key was found");
  }

  private static X509TrustManager trustManager(@Nullable KeyStore store)
      throws GeneralSecurityException {
    TrustManagerFactory factory =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    factory.init(store);
    return (X509TrustManager) factory.getTrustManagers()[0];
  }

  private static KeyStore emptyStore() throws GeneralSecurityException, IOException {
    KeyStore store = KeyStore.getInstance("JKS");
    store.load(null, null);
    return store;
  }
}
