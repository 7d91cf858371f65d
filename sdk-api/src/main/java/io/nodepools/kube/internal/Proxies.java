package io.nodepools.kube.internal;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import io.nodepools.NodepoolException;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import javax.net.ssl.X509TrustManager;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;

/**
 * Chooses the proxy for a server from the environment as kubectl does, and connects through one.
 */
public final class Proxies {
  /** Leaves the choice to the JVM's own settings. */
  public static final Proxies OF_THE_JVM = new Proxies(Map.of());

  static final String FORM = "must be an http or https URL, or a socks5 URL without a user";

  private final Map<String, String> environment;

  public Proxies(Map<String, String> environment) {
    this.environment = environment;
  }

  /** What to add to the error for an unreachable server. The values may hold a password. */
  public String hint(boolean applied) {
    List<String> set =
        Stream.of("HTTPS_PROXY", "NO_PROXY").filter(name -> variable(name).isPresent()).toList();
    if (set.isEmpty()) {
      return "";
    }
    return ". The environment sets "
        + String.join(" and ", set)
        + (applied
            ? ", and proxyFromEnvironment() is on"
            : ", which a connection follows only if it is built with proxyFromEnvironment()");
  }

  void configure(OkHttpClient.Builder http, HttpUrl server, X509TrustManager trust) {
    String name = server.isHttps() ? "HTTPS_PROXY" : "HTTP_PROXY";
    Optional<String> address = variable(name);
    if (address.isEmpty()) {
      return;
    }
    if (isExempt(server)) {
      http.proxy(Proxy.NO_PROXY);
    } else if (!use(
        http, address.get().contains("://") ? address.get() : "http://" + address.get(), trust)) {
      throw new NodepoolException(NodepoolException.Code.CONFIGURATION, name + " " + FORM);
    }
  }

  /**
   * Sends every request through the proxy, and returns whether the address has the {@link #FORM}.
   *
   * @param trust that of the server, by which kubectl checks an https proxy too
   */
  static boolean use(OkHttpClient.Builder http, String address, X509TrustManager trust) {
    boolean socks = address.startsWith("socks5://");
    HttpUrl url = HttpUrl.parse(socks ? address.replaceFirst("socks5", "http") : address);
    if (url == null || (socks && !url.username().isEmpty())) {
      return false;
    }
    int port = socks && !address.matches(".*:[0-9]+/?") ? 1080 : url.port();
    http.proxy(
        new Proxy(
            socks ? Proxy.Type.SOCKS : Proxy.Type.HTTP,
            InetSocketAddress.createUnresolved(url.host(), port)));
    if (url.isHttps()) {
      http.socketFactory(Tls.socketsToProxy(trust));
    }
    if (!url.username().isEmpty()) {
      String login = okhttp3.Credentials.basic(url.username(), url.password());
      http.proxyAuthenticator(
          (route, refusal) ->
              refusal.request().header("Proxy-Authorization") == null
                  ? refusal.request().newBuilder().header("Proxy-Authorization", login).build()
                  : null);
    }
    return true;
  }

  static boolean isLoopback(HttpUrl url) {
    return url.host().equals("localhost")
        || literal(url.host()).filter(InetAddress::isLoopbackAddress).isPresent();
  }

  boolean isExempt(HttpUrl server) {
    String entries = variable("NO_PROXY").orElse("").toLowerCase(Locale.ROOT);
    return isLoopback(server)
        || Splitter.on(',').trimResults().omitEmptyStrings().splitToList(entries).stream()
            .anyMatch(entry -> covers(entry, server));
  }

  private static boolean covers(String entry, HttpUrl server) {
    Optional<InetAddress> address = literal(server.host());
    try {
      int slash = entry.indexOf('/');
      if (slash >= 0) {
        InetAddress network = InetAddresses.forString(entry.substring(0, slash));
        int prefix = Integer.parseInt(entry.substring(slash + 1));
        return address.filter(each -> isIn(each, network, prefix)).isPresent();
      }
      HostAndPort target = HostAndPort.fromString(entry);
      if (target.getPortOrDefault(server.port()) != server.port()) {
        return false;
      }
      String domain = target.getHost().replaceFirst("^\\*\\.", ".");
      return entry.equals("*")
          || (address.isPresent()
              ? address.equals(literal(target.getHost()))
              : ("." + server.host()).endsWith(domain.startsWith(".") ? domain : "." + domain)
                  && !("." + server.host()).equals(domain));
    } catch (IllegalArgumentException malformed) {
      // Other programs share the variable, and kubectl also skips what it cannot read.
      return false;
    }
  }

  private static boolean isIn(InetAddress address, InetAddress network, int prefix) {
    int hostBits = network.getAddress().length * 8 - prefix;
    BigInteger difference =
        InetAddresses.toBigInteger(address).xor(InetAddresses.toBigInteger(network));
    return address.getClass() == network.getClass()
        && prefix >= 0
        && difference.bitLength() <= hostBits;
  }

  private static Optional<InetAddress> literal(String host) {
    return Optional.of(host).filter(InetAddresses::isInetAddress).map(InetAddresses::forString);
  }

  private Optional<String> variable(String name) {
    return Stream.of(name, name.toLowerCase(Locale.ROOT))
        .map(spelling -> environment.getOrDefault(spelling, "").strip())
        .filter(value -> !value.isEmpty())
        .findFirst();
  }
}
