package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import io.nodepools.internal.files.ReadBudget;
import io.nodepools.internal.files.TextFile;
import io.nodepools.internal.files.YamlNode;
import java.io.IOException;
import java.io.StringReader;
import java.net.URLEncoder;
import java.nio.file.AccessDeniedException;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import javax.net.ssl.KeyManager;
import javax.net.ssl.X509TrustManager;
import okhttp3.Headers;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;

/**
 * Kubeconfig files, merged as kubectl merges them: the first to define a name wins, and each path
 * is relative to the file that holds it. Failures are {@link IllegalArgumentException}s.
 */
final class Kubeconfig {
  /** A cluster, user or context, with the file that defines it. */
  private record Entry(String name, YamlNode body, Path origin) {
    Path directory() {
      return origin.resolveSibling("");
    }

    YamlNode get(String key) {
      return body.get(key);
    }

    /** The bytes given inline as {@code key-data}, or else in the file that {@code key} names. */
    Optional<byte[]> bytes(String key) {
      YamlNode inline = get(key + "-data");
      try {
        Optional<byte[]> data =
            inline.text().map(text -> Base64.getDecoder().decode(text.replaceAll("\\s", "")));
        if (data.isPresent()) {
          return data;
        }
      } catch (IllegalArgumentException e) {
        throw inline.error("is not base64");
      }
      Optional<Path> file = file(key);
      try {
        return file.isEmpty()
            ? Optional.empty()
            : Optional.of(TextFile.contentOf(file.get()).getBytes(UTF_8));
      } catch (IOException | IllegalArgumentException e) {
        throw get(key).error("names " + file.orElseThrow() + ", which " + whyUnreadable(e));
      }
    }

    Optional<Path> file(String key) {
      try {
        return get(key).text().map(origin::resolveSibling);
      } catch (InvalidPathException e) {
        throw get(key).error("is not a path here; one that is not ASCII needs a UTF-8 locale");
      }
    }
  }

  /** The settings that run a program or read a file. */
  private static final List<String> LOCAL_SETTINGS =
      List.of(
          "exec",
          "auth-provider",
          "tokenFile",
          "client-certificate",
          "client-key",
          "certificate-authority");

  private final String source;
  private final ReadBudget budget = new ReadBudget();
  private final Map<String, Entry> clusters = new LinkedHashMap<>();
  private final Map<String, Entry> users = new LinkedHashMap<>();
  private final Map<String, Entry> contexts = new LinkedHashMap<>();
  private Optional<String> currentContext = Optional.empty();

  private Kubeconfig(String source) {
    this.source = source;
  }

  static Kubeconfig read(List<Path> files) {
    Kubeconfig config = new Kubeconfig(Text.some(files));
    files.forEach(config::merge);
    return config;
  }

  /** Reads a text that a stranger may have written, and so must not reach into this machine. */
  static Kubeconfig selfContained(String text) {
    Kubeconfig config = new Kubeconfig("the text");
    config.merge(YamlNode.parse(config.source, new StringReader(text)), Path.of(""));
    for (Map<String, Entry> index : List.of(config.clusters, config.users)) {
      for (Entry entry : index.values()) {
        for (String setting : LOCAL_SETTINGS) {
          if (!entry.get(setting).isAbsent()) {
            throw entry
                .get(setting)
                .error("is refused: this kubeconfig may not run a command or read a file");
          }
        }
      }
    }
    return config;
  }

  Endpoint endpoint(Optional<String> wanted, Proxies proxies) {
    String name =
        wanted
            .or(() -> currentContext)
            .orElseThrow(
                () ->
                    new IllegalArgumentException(
                        source + " sets no current-context; " + known("context", contexts)));
    Entry context = contexts.get(name);
    if (context == null) {
      throw new IllegalArgumentException(
          source + " has no context " + Text.quote(name) + "; " + known("context", contexts));
    }
    Entry cluster = referenced(context, "cluster", clusters);
    HttpUrl url = server(cluster.get("server"));
    OkHttpClient.Builder http = new OkHttpClient.Builder();
    cluster.get("tls-server-name").text().ifPresent(serverName -> Tls.expectName(http, serverName));
    X509TrustManager trust = trust(http, cluster, "certificate-authority");
    YamlNode proxy = cluster.get("proxy-url");
    if (proxy.text().isEmpty()) {
      proxies.configure(http, url, trust);
    } else if (!Proxies.use(http, proxy.requiredText(), trust)) {
      throw proxy.error(Proxies.FORM);
    }
    if (cluster.get("disable-compression").flag()) {
      http.addInterceptor(
          chain ->
              chain.proceed(
                  chain.request().newBuilder().header("Accept-Encoding", "identity").build()));
    }
    boolean anonymous = !Credentials.maySendTo(url) || context.get("user").text().isEmpty();
    Credentials credentials =
        anonymous
            ? call -> Identity.ANONYMOUS
            : credentials(referenced(context, "user", users), cluster, proxies);
    return FixedEndpoint.owned(url, http, trust, credentials);
  }

  private void merge(Path file) {
    List<YamlNode> documents;
    try {
      documents = YamlNode.parse(TextFile.read(file, budget));
    } catch (IOException e) {
      throw new IllegalArgumentException(file + " " + whyUnreadable(e), e);
    }
    merge(documents, file.toAbsolutePath());
  }

  private void merge(List<YamlNode> documents, Path origin) {
    if (documents.size() > 1) {
      throw documents
          .get(1)
          .error(
              "is a second one; a kubeconfig holds one, so list several files in KUBECONFIG"
                  + " instead");
    }

    for (YamlNode root : documents) {
      currentContext = currentContext.or(() -> root.get("current-context").text());
      index(root, "cluster", origin, clusters);
      index(root, "user", origin, users);
      index(root, "context", origin, contexts);
    }
  }

  private static void index(YamlNode root, String kind, Path origin, Map<String, Entry> index) {
    Set<String> inThisFile = new HashSet<>();
    for (YamlNode item : root.get(kind + "s").items()) {
      // kubectl accepts a file that has an entry without a name.
      String name = item.get("name").text().orElse("");
      if (name.isEmpty()) {
        continue;
      }
      if (!inThisFile.add(name)) {
        throw item.get("name").error("repeats " + Text.quote(name));
      }
      index.putIfAbsent(name, new Entry(name, item.get(kind), origin));
    }
  }

  private static Entry referenced(Entry context, String kind, Map<String, Entry> index) {
    String name = context.get(kind).requiredText();
    Entry entry = index.get(name);
    if (entry == null) {
      throw context
          .get(kind)
          .error("names " + Text.quote(name) + ", which is not defined; " + known(kind, index));
    }
    return entry;
  }

  private static String known(String kind, Map<String, Entry> index) {
    return index.isEmpty()
        ? "no " + kind + " is defined"
        : "the " + kind + "s are " + Text.some(index.keySet());
  }

  private static HttpUrl server(YamlNode server) {
    String text = server.requiredText().strip();
    HttpUrl url = HttpUrl.parse(text.contains("://") ? text : "https://" + text);
    if (url == null || !url.username().isEmpty() || !url.password().isEmpty()) {
      throw server.error("must be an http or https URL with no user or password in it");
    }
    return url;
  }

  private static X509TrustManager trust(OkHttpClient.Builder http, Entry cluster, String key) {
    Optional<byte[]> authority = cluster.bytes(key);
    YamlNode insecure = cluster.get("insecure-skip-tls-verify");
    if (insecure.flag() && authority.isPresent()) {
      throw insecure.error("contradicts the certificate-authority beside it; remove one of them");
    }
    try {
      if (insecure.flag()) {
        return Tls.trustingAnything(http);
      }
      return authority.isPresent() ? Tls.trusting(authority.get()) : Tls.trustingTheSystem();
    } catch (GeneralSecurityException | IOException e) {
      throw cluster
          .body()
          .error("has a " + key + " that is not a PEM certificate: " + e.getMessage());
    }
  }

  private static Credentials credentials(Entry user, Entry cluster, Proxies proxies) {
    YamlNode provider = user.get("auth-provider");
    if (!provider.isAbsent() && !provider.get("name").text().equals(Optional.of("oidc"))) {
      throw provider.error(
          "is not supported unless it is oidc; use an exec plugin, or hand in an ApiClient");
    }
    Identity base = new Identity(impersonation(user), clientCertificate(user));
    Optional<Path> tokenFile = user.file("tokenFile");
    if (tokenFile.isPresent()) {
      try {
        return new TokenFileCredentials(tokenFile.get(), base);
      } catch (IOException | IllegalArgumentException e) {
        throw user.get("tokenFile")
            .error("names " + tokenFile.get() + ", which " + whyUnreadable(e));
      }
    }
    Optional<Identity> fixed =
        withToken(base, user.get("token"))
            .or(
                () ->
                    user.get("username")
                        .text()
                        .map(
                            name ->
                                base.withAuthorization(
                                    okhttp3.Credentials.basic(
                                        name, user.get("password").text().orElse(""), UTF_8))));
    if (fixed.isEmpty() && !provider.isAbsent()) {
      return oidc(user, base, proxies);
    }
    if (fixed.isEmpty() && base.keys().isEmpty() && !user.get("exec").isAbsent()) {
      return new ExecCredentials(
          user.get("exec"), user.directory(), base, () -> clusterInfo(cluster));
    }
    Identity identity = fixed.orElse(base);
    return call -> identity;
  }

  private static Credentials oidc(Entry user, Identity base, Proxies proxies) {
    YamlNode config = user.get("auth-provider").get("config");
    YamlNode address = config.get("idp-issuer-url");
    HttpUrl issuer =
        OidcCredentials.confidential(address.requiredText())
            .orElseThrow(() -> address.error("must be an https URL"));
    OkHttpClient.Builder http = new OkHttpClient.Builder().followRedirects(false);
    X509TrustManager trust =
        trust(http, new Entry(user.name(), config, user.origin()), "idp-certificate-authority");
    proxies.configure(http, issuer, trust);
    Supplier<YamlNode> reading =
        () ->
            read(List.of(user.origin()))
                .users
                .getOrDefault(user.name(), user)
                .get("auth-provider")
                .get("config");
    return new OidcCredentials(
        config,
        issuer,
        Tls.secure(http, trust, List.of()).build(),
        new OidcTokens(user.origin(), config, reading),
        base);
  }

  private static Optional<Identity> withToken(Identity base, YamlNode token) {
    Optional<String> text = token.text();
    try {
      return text.map(base::withToken);
    } catch (IllegalArgumentException e) {
      throw token.error("cannot be used: " + e.getMessage());
    }
  }

  private static Headers impersonation(Entry user) {
    Headers.Builder headers = new Headers.Builder();
    user.get("as").text().ifPresent(name -> headers.addUnsafeNonAscii("Impersonate-User", name));
    user.get("as-uid").text().ifPresent(uid -> headers.addUnsafeNonAscii("Impersonate-Uid", uid));
    user.get("as-groups")
        .texts()
        .forEach(group -> headers.addUnsafeNonAscii("Impersonate-Group", group));
    user.get("as-user-extra")
        .entries()
        .forEach(
            (key, values) ->
                values
                    .texts()
                    .forEach(
                        value ->
                            headers.addUnsafeNonAscii(
                                "Impersonate-Extra-" + URLEncoder.encode(key, UTF_8), value)));
    return headers.build();
  }

  private static List<KeyManager> clientCertificate(Entry user) {
    Optional<byte[]> certificate = user.bytes("client-certificate");
    Optional<byte[]> key = user.bytes("client-key");
    if (certificate.isPresent() != key.isPresent()) {
      throw user.body().error("must have both a client-certificate and a client-key, or neither");
    }
    try {
      return certificate.isEmpty()
          ? List.of()
          : Tls.presenting(certificate.get(), key.orElseThrow());
    } catch (GeneralSecurityException | IOException e) {
      throw user.body()
          .error("has a client certificate or key that cannot be used: " + e.getMessage());
    }
  }

  /** What an exec plugin is told about the cluster, if it asks. */
  private static JsonObject clusterInfo(Entry cluster) {
    JsonObject info =
        Json.object(
            "server",
            cluster.get("server").requiredText(),
            "insecure-skip-tls-verify",
            cluster.get("insecure-skip-tls-verify").flag());
    for (String key : List.of("tls-server-name", "proxy-url")) {
      cluster.get(key).text().ifPresent(value -> info.addProperty(key, value));
    }
    cluster
        .bytes("certificate-authority")
        .ifPresent(
            pem ->
                info.addProperty(
                    "certificate-authority-data", Base64.getEncoder().encodeToString(pem)));
    for (YamlNode extension : cluster.get("extensions").items()) {
      if (extension.get("name").text().equals(Optional.of("client.authentication.k8s.io/exec"))) {
        info.add("config", extension.get("extension").toJson());
      }
    }
    return info;
  }

  private static String whyUnreadable(Exception failure) {
    if (failure instanceof NoSuchFileException) {
      return "does not exist";
    }
    return "cannot be read: "
        + (failure instanceof AccessDeniedException ? "permission denied" : failure.getMessage());
  }
}
