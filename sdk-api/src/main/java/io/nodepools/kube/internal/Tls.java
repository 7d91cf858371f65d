package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.NodepoolException;
import io.nodepools.internal.files.Pem;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.SocketFactory;
import javax.net.ssl.HostnameVerifier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import okhttp3.OkHttpClient;
import org.jspecify.annotations.Nullable;

/** Turns PEM into the JDK's TLS objects, without registering a security provider. */
final class Tls {
  private static final char[] NO_PASSWORD = new char[0];

  private Tls() {}

  static X509TrustManager trusting(byte[] pem) throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    for (Certificate certificate : Pem.certificates(new String(pem, UTF_8))) {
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
    return new TrustingAnything();
  }

  private static final class TrustingAnything implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) {}

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }

  /** Checks the server's certificate against this name rather than the host in its URL. */
  static void expectName(OkHttpClient.Builder http, String serverName) {
    HostnameVerifier standard = new OkHttpClient().hostnameVerifier();
    http.hostnameVerifier((host, session) -> standard.verify(serverName, session));
  }

  static List<KeyManager> presenting(byte[] certificatePem, byte[] keyPem)
      throws GeneralSecurityException, IOException {
    KeyStore store = emptyStore();
    store.setKeyEntry(
        "client",
        Pem.privateKey(new String(keyPem, UTF_8)),
        NO_PASSWORD,
        Pem.certificates(new String(certificatePem, UTF_8)));
    KeyManagerFactory factory =
        KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    factory.init(store, NO_PASSWORD);
    return List.of(factory.getKeyManagers());
  }

  /** A client that is built without this reads the system's authorities, which takes 0.1 s. */
  static OkHttpClient.Builder secure(
      OkHttpClient.Builder http, X509TrustManager trust, List<KeyManager> keys) {
    return http.sslSocketFactory(sockets(trust, keys), trust);
  }

  /**
   * OkHttp speaks only plain HTTP to a proxy, so it is given sockets that add TLS by themselves.
   */
  static SocketFactory socketsToProxy(X509TrustManager trust) {
    SSLSocketFactory sockets = sockets(trust, List.of());
    return new SocketFactory() {
      @Override
      public Socket createSocket() throws IOException {
        SSLSocket socket = (SSLSocket) sockets.createSocket();
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm(
            trust instanceof TrustingAnything ? null : "HTTPS");
        socket.setSSLParameters(parameters);
        return socket;
      }

      @Override
      public Socket createSocket(String host, int port) {
        throw onlyUnconnected();
      }

      @Override
      public Socket createSocket(InetAddress host, int port) {
        throw onlyUnconnected();
      }

      @Override
      public Socket createSocket(String host, int port, InetAddress local, int localPort) {
        throw onlyUnconnected();
      }

      @Override
      public Socket createSocket(InetAddress host, int port, InetAddress local, int localPort) {
        throw onlyUnconnected();
      }

      private RuntimeException onlyUnconnected() {
        return new UnsupportedOperationException("OkHttp connects its sockets itself");
      }
    };
  }

  private static SSLSocketFactory sockets(X509TrustManager trust, List<KeyManager> keys) {
    try {
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(keys.toArray(KeyManager[]::new), new TrustManager[] {trust}, null);
      return context.getSocketFactory();
    } catch (GeneralSecurityException e) {
      throw new NodepoolException(
          NodepoolException.Code.CONFIGURATION, "Cannot set up TLS: " + e, e);
    }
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
