package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.kubernetes.client.openapi.ApiClient;
import io.kubernetes.client.openapi.ApiException;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Text;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import javax.net.ssl.X509TrustManager;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;

/** The ways to find an API server and the credentials for it. */
public final class Connections {
  public static final Path SERVICE_ACCOUNT =
      Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

  private Connections() {}

  public static Endpoint ofKubeconfigs(
      List<Path> files, Optional<String> context, Proxies proxies) {
    return ofKubeconfig(() -> Kubeconfig.read(files), context, proxies);
  }

  public static Endpoint ofKubeconfigText(String text) {
    return ofKubeconfig(() -> Kubeconfig.selfContained(text), Optional.empty(), Proxies.OF_THE_JVM);
  }

  private static Endpoint ofKubeconfig(
      Supplier<Kubeconfig> reading, Optional<String> context, Proxies proxies) {
    try {
      return reading.get().endpoint(context, proxies);
    } catch (IllegalArgumentException e) {
      throw new NodepoolException(Code.CONFIGURATION, "Bad kubeconfig: " + e.getMessage(), e);
    }
  }

  public static Endpoint discover(
      Map<String, String> environment, Optional<String> context, Proxies proxies) {
    String listed = environment.getOrDefault("KUBECONFIG", "");
    if (!listed.isBlank()) {
      List<Path> files =
          Arrays.stream(listed.split(File.pathSeparator, -1))
              .filter(entry -> !entry.isBlank())
              .map(Path::of)
              .filter(Files::exists)
              .toList();
      if (files.isEmpty()) {
        throw new NodepoolException(
            Code.CONFIGURATION, "None of the files that KUBECONFIG lists exists: " + listed);
      }
      return ofKubeconfigs(files, context, proxies);
    }
    Path home =
        Path.of(
            environment.getOrDefault("HOME", System.getProperty("user.home")), ".kube", "config");
    if (Files.exists(home)) {
      return ofKubeconfigs(List.of(home), context, proxies);
    }
    if (context.isEmpty() && environment.containsKey("KUBERNETES_SERVICE_HOST")) {
      return inCluster(environment, SERVICE_ACCOUNT, proxies);
    }
    throw new NodepoolException(
        Code.CONFIGURATION,
        "No kubeconfig was found: KUBECONFIG is not set and " + home + " does not exist");
  }

  public static Endpoint inCluster(
      Map<String, String> environment, Path directory, Proxies proxies) {
    String host = environment.get("KUBERNETES_SERVICE_HOST");
    String port = environment.get("KUBERNETES_SERVICE_PORT");
    if (host == null || port == null) {
      throw new NodepoolException(
          Code.CONFIGURATION,
          "Not running in a pod: KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not both"
              + " set");
    }
    try {
      HttpUrl url =
          new HttpUrl.Builder().scheme("https").host(host).port(Integer.parseInt(port)).build();
      X509TrustManager trust = Tls.trusting(Files.readAllBytes(directory.resolve("ca.crt")));
      return endpoint(
          url,
          trust,
          new TokenFileCredentials(directory.resolve("token"), Identity.ANONYMOUS),
          proxies);
    } catch (IOException | GeneralSecurityException | IllegalArgumentException e) {
      throw new NodepoolException(
          Code.CONFIGURATION, "Cannot use the service account in " + directory + ": " + e, e);
    }
  }

  public static Endpoint ofAddress(
      URI server, String authorityPem, Supplier<String> token, Proxies proxies) {
    HttpUrl url = HttpUrl.get(server);
    if (url == null || !url.isHttps()) {
      throw new NodepoolException(
          Code.CONFIGURATION, "The server's address is not an https URL: " + server);
    }
    try {
      return endpoint(
          url, Tls.trusting(authorityPem.getBytes(UTF_8)), Credentials.ofTokens(token), proxies);
    } catch (IOException | GeneralSecurityException e) {
      throw new NodepoolException(
          Code.CONFIGURATION,
          "Cannot use the certificate authority of " + server + ": " + Text.messageOf(e),
          e);
    }
  }

  private static Endpoint endpoint(
      HttpUrl url, X509TrustManager trust, Credentials credentials, Proxies proxies) {
    OkHttpClient.Builder http = new OkHttpClient.Builder();
    proxies.configure(http, url, trust);
    return FixedEndpoint.owned(url, http, trust, credentials);
  }

  public static Endpoint ofApiClient(ApiClient client) {
    HttpUrl url = HttpUrl.parse(client.getBasePath());
    if (url == null) {
      throw new NodepoolException(
          Code.CONFIGURATION, "The ApiClient's base path is not an http or https URL");
    }
    // Asked each time, since the caller may set a new token whenever they like.
    return FixedEndpoint.borrowed(
        url, client.getHttpClient(), call -> new Identity(headersOf(client), List.of()));
  }

  private static Headers headersOf(ApiClient client) {
    try {
      return client
          .buildRequest(
              client.getBasePath(),
              "/",
              "GET",
              List.of(),
              List.of(),
              null,
              new HashMap<>(),
              new HashMap<>(),
              Map.of(),
              new String[] {"BearerToken"},
              null)
          .headers();
    } catch (ApiException e) {
      throw new NodepoolException(
          Code.CONFIGURATION, "The ApiClient cannot supply its credentials", e);
    }
  }
}
