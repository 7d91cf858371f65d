package io.nodepools.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.gson.GsonBuilder;
import io.kubernetes.client.openapi.ApiClient;
import io.nodepools.NodeSelection;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import io.nodepools.UncordonScope;
import io.nodepools.internal.files.YamlNode;
import io.nodepools.spi.Calls;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringReader;
import java.io.StringWriter;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import okhttp3.OkHttpClient;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Finding the server and the credentials. TLS is tested on a real server, in ConnectionIT. */
class KubeconfigTest {
  private static final String SECRET = "s3cr3t-t0ken";

  private final ScriptedServer server = new ScriptedServer();
  @TempDir Path directory;

  @AfterEach
  void stop() {
    server.close();
  }

  private String config(String user) {
    return """
    apiVersion: v1
    kind: Config
    current-context: 007
    contexts:
    - name: 007
      context: {cluster: true, user: jürgen}
    clusters:
    - name: true
      cluster:
        server: %s
    users:
    - name: jürgen
      user: %s
    """
        .formatted(server.url(), user);
  }

  @Test
  void takesATextThatIsSelfContained() {
    try (KubeCluster cluster =
        KubeCluster.fromKubeconfigText("\uFEFF" + config("{token: t}").replace("\n", "\r\n"))) {
      assertThat(cluster.server().toString()).startsWith(server.url().toString());
    }
  }

  @ParameterizedTest
  @CsvSource({
    "exec",
    "auth-provider",
    "tokenFile",
    "client-certificate",
    "client-key",
    "certificate-authority"
  })
  void refusesATextThatWouldRunACommandOrReadAFile(String setting) {
    String text = config("{token: t, " + setting + ": " + directory.resolve("x") + "}");

    assertThatThrownBy(() -> KubeCluster.fromKubeconfigText(text))
        .isInstanceOf(NodepoolException.class)
        .hasMessageContaining("user." + setting + " is refused");
  }

  private Path write(String name, String text) throws IOException {
    Files.createDirectories(directory.resolve(name).getParent());
    return Files.writeString(directory.resolve(name), text);
  }

  private Path plugin(String script) throws IOException {
    Files.setPosixFilePermissions(
        write("bin/plugin", "#!/bin/sh\ncd \"$(dirname \"$0\")\"\n" + script),
        PosixFilePermissions.fromString("rwx------"));
    return write(
        "config",
        config(
            "{exec: {apiVersion: client.authentication.k8s.io/v1, command: bin/plugin, args: ['a"
                + " b'], env: [{name: X, value: 1.10}], provideClusterInfo: true}}"));
  }

  private List<String> authorizations(KubeCluster unclosed, int requests) {
    try (KubeCluster cluster = unclosed) {
      for (int request = 0; request < requests; request++) {
        server.answer(200, ScriptedServer.NO_ITEMS);
        cluster.nodes(NodeSelection.matching("a"));
      }
    }
    return server.header("Authorization");
  }

  private static NodepoolException misconfigured(Supplier<KubeCluster> connect) {
    NodepoolException failure =
        catchThrowableOfType(
            NodepoolException.class, () -> connect.get().nodes(NodeSelection.matching("a")));
    assertThat(failure.code()).as(failure.getMessage()).isEqualTo(Code.CONFIGURATION);
    StringWriter trace = new StringWriter();
    failure.printStackTrace(new PrintWriter(trace));
    assertThat(trace.toString()).doesNotContain(SECRET);
    return failure;
  }

  static Stream<Arguments> waysToSave() {
    Map<String, Function<String, byte[]>> ways = new LinkedHashMap<>();
    ways.put("plain", text -> text.getBytes(UTF_8));
    ways.put("CRLF", text -> text.replace("\n", "\r\n").getBytes(UTF_8));
    ways.put("BOM", text -> ("\uFEFF" + text).getBytes(UTF_8));
    ways.put("UTF-16", text -> ("\uFEFF" + text).getBytes(StandardCharsets.UTF_16LE));
    ways.put(
        "comments and blank documents",
        text -> ("# größe\n---\n---\n" + text + "---\n# end\n").getBytes(UTF_8));
    ways.put(
        "merge keys",
        text ->
            ("base: &base {token: "
                    + SECRET
                    + "}\n"
                    + text.replace("{token: " + SECRET + "}", "{<<: *base}"))
                .getBytes(UTF_8));
    ways.put(
        "JSON with tabs",
        text ->
            new GsonBuilder()
                .setPrettyPrinting()
                .create()
                .toJson(YamlNode.parse("", new StringReader(text)).get(0).toJson())
                .replace("  ", "\t")
                .getBytes(UTF_8));
    return ways.entrySet().stream().map(way -> Arguments.of(way.getKey(), way.getValue()));
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("waysToSave")
  void readsAFileHoweverItWasSaved(String way, Function<String, byte[]> save) throws IOException {
    Path file =
        Files.write(directory.resolve("config"), save.apply(config("{token: " + SECRET + "}")));
    assertThat(authorizations(KubeCluster.fromKubeconfig(file), 1))
        .as(way)
        .containsExactly("Bearer " + SECRET);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          current-context: 007 | current-context: prod | has no context "prod"; the contexts are 007
          current-context: 007 | other: x              | sets no current-context
          cluster: true,       | cluster: gone,        | line 6: contexts[0].context.cluster names "gone"
          user: jürgen}        | user: nobody}         | names "nobody", which is not defined
          server: http         | address: http         | line 10: clusters[0].cluster.server is missing
          server: http         | server: ftp           | must be an http or https URL
          server:              | certificate-authority: ca.pem\\n    server: | ca.pem, which does not exist
          server:              | certificate-authority-data: '%%'\\n    server: | certificate-authority-data is not base64
          server:              | certificate-authority-data: YQ==\\n    server: | not a PEM certificate
          server:              | insecure-skip-tls-verify: maybe\\n    server: | must be true or false
          kind: Config         | apiVersion: v1        | line 2: apiVersion is given twice
          users:               | ---\\nusers:          | is a second one
          {token:              | {token: [             | not valid YAML
          {token:              | {client-key-data: YQ==, token: | both a client-certificate and a client-key
          {token:              | {auth-provider: {name: gcp}, token: | auth-provider is not supported
          {token:              | {tokenFile: gone, token: | gone, which does not exist
          {token:              | {token: é             | not ASCII
          """)
  void namesWhatIsWrongAndNeverTheSecret(String from, String to, String expected)
      throws IOException {
    Path file =
        write("config", config("{token: " + SECRET + "}").replace(from, to.replace("\\n", "\n")));
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(file)))
        .hasMessageContaining(expected)
        .hasMessageContaining(file.toString());
    assertThat(server.seen).isEmpty();
  }

  @Test
  void neverFallsBackToADefaultAddress() throws IOException {
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(directory.resolve("gone"))))
        .hasMessageContaining("gone does not exist");
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(directory)))
        .hasMessageContaining("cannot be read");
    Path empty = write("empty", "");
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(empty)))
        .hasMessageContaining("no context is defined");
    Path latin =
        Files.write(directory.resolve("latin"), config("{}").getBytes(StandardCharsets.ISO_8859_1));
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(latin)))
        .hasMessageContaining("save it as UTF-8");
    assertThat(
            misconfigured(
                KubeCluster.builder().environment(Map.of("HOME", directory.toString()))::build))
        .hasMessageContaining("No kubeconfig was found");
    assertThat(
            misconfigured(
                KubeCluster.builder().environment(Map.of("KUBECONFIG", directory + "/gone"))
                    ::build))
        .hasMessageContaining("None of the files");
    assertThat(
            misconfigured(KubeCluster.builder().environment(Map.of()).inCluster(directory)::build))
        .hasMessageContaining("Not running in a pod");
  }

  @Test
  void mergesAListWithTheFirstFileWinningAndPathsRelativeToTheirOwnFile() throws IOException {
    write("first/token", "from-first\n");
    Path first = write("first/config", "users: [{name: jürgen, user: {tokenFile: token}}]");
    Path second = write("second/config", config("{token: from-second}"));
    String list =
        String.join(
            File.pathSeparator, directory + "/absent", first.toString(), "", second.toString());

    assertThat(
            authorizations(
                KubeCluster.builder().environment(Map.of("KUBECONFIG", list)).build(), 1))
        .containsExactly("Bearer from-first");
  }

  @Test
  void sendsNothingWhenTheTokenFileIsEmpty() throws IOException {
    Path token = write("token", "\n");
    Path file = write("config", config("{tokenFile: token}"));
    server.answer(403, "{}");

    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(file)))
        .hasMessageContainingAll(token.toString(), "it is empty");
    assertThat(server.seen).isEmpty();
  }

  @Test
  void keepsItsTokenWhileTheFileIsEmptyDuringARotation() throws IOException {
    write("token", "old");
    try (KubeCluster cluster =
        KubeCluster.fromKubeconfig(write("config", config("{tokenFile: token}")))) {
      server.answer(200, ScriptedServer.NO_ITEMS);
      cluster.nodes();
      write("token", "");
      server.answer(401, "{}").answer(200, ScriptedServer.NO_ITEMS);
      cluster.nodes();
      write("token", "new");

      assertThat(authorizations(cluster, 1))
          .containsExactly("Bearer old", "Bearer old", "Bearer old", "Bearer new");
    }
  }

  @Test
  void usesTheNamedContextAndTheFileInTheHomeDirectory() throws IOException {
    write(
        ".kube/config",
        config("{username: a, password: b, as: bob, as-groups: [x, y]}")
            .replace("current-context: 007", "current-context: other"));

    assertThat(
            authorizations(
                KubeCluster.builder()
                    .environment(Map.of("HOME", directory.toString()))
                    .context("007")
                    .build(),
                1))
        .containsExactly("Basic YTpi");
    assertThat(server.header("Impersonate-User")).containsExactly("bob");
    assertThat(server.seen.get(0).headers().get("Impersonate-Group")).containsExactly("x", "y");
  }

  @Test
  void skipsEntriesWithoutAName() throws IOException {
    String text =
        config("{token: t}")
            .replace("users:\n", "users:\n- user: {token: other}\n")
            .replace("contexts:\n", "contexts:\n- {name: '', context: {}}\n");

    assertThat(authorizations(KubeCluster.fromKubeconfig(write("config", text)), 1))
        .containsExactly("Bearer t");
  }

  @Test
  void anUnreachableServersErrorNamesTheProxyVariablesThatAreSet() throws IOException {
    KubeCluster.Builder builder =
        KubeCluster.builder().addKubeconfig(write("config", config("{}")));
    server.close();
    Supplier<NodepoolException> failure =
        () -> {
          try (KubeCluster cluster = builder.build()) {
            return catchThrowableOfType(NodepoolException.class, cluster::nodes);
          }
        };

    builder.environment(Map.of());
    assertThat(failure.get())
        .hasMessageStartingWith("Cannot reach")
        .hasMessageNotContaining("PROXY");
    builder.environment(
        Map.of("HTTPS_PROXY", "http://me:" + SECRET + "@127.0.0.1:1", "no_proxy", "a.test"));
    assertThat(failure.get())
        .hasMessageContainingAll("HTTPS_PROXY and NO_PROXY", "proxyFromEnvironment()")
        .hasMessageNotContaining(SECRET);
    builder.proxyFromEnvironment();
    assertThat(failure.get())
        .hasMessageEndingWith("and proxyFromEnvironment() is on")
        .hasMessageNotContaining("through");
    String proxied =
        config("{}")
            .replace("server:", "proxy-url: 'https://me:" + SECRET + "@127.0.0.1:1'\n    server:");
    write("config", proxied);
    assertThat(failure.get())
        .hasMessageContaining("through the proxy 127.0.0.1:1:")
        .hasMessageNotContaining(SECRET);
  }

  @Test
  void goesThroughAProxyAndSendsItNoCredentialsInClearText() throws IOException {
    String text =
        config("{token: " + SECRET + "}")
            .replace(
                "server: " + server.url(),
                "server: http://cluster.invalid/base\n    proxy-url: " + server.url());

    assertThat(authorizations(KubeCluster.fromKubeconfig(write("config", text)), 1))
        .containsOnlyNulls();
    assertThat(server.seen.get(0).uri()).startsWith("http://cluster.invalid/base/api/v1/nodes?");
  }

  @Test
  void runsAnExecPluginOnceAndAgainWhenItsTokenIsRefused() throws IOException {
    Path file =
        plugin(
            "echo >> runs; echo \"$KUBERNETES_EXEC_INFO\" > info; echo"
                + " \"{\\\"status\\\":{\\\"token\\\":\\\"$1 $X $(grep -c ^ runs)\\\"}}\"");
    server.answer(200, ScriptedServer.NO_ITEMS).answer(401, "{}");

    assertThat(authorizations(KubeCluster.fromKubeconfig(file), 3))
        .containsExactly(
            "Bearer a b 1.10 1", "Bearer a b 1.10 1", "Bearer a b 1.10 2", "Bearer a b 1.10 2");
    assertThat(directory.resolve("bin/info"))
        .content()
        .contains("\"interactive\":false", server.url());
  }

  @Test
  void asksForARenewedKubeconfigAtFirstNeedAndWhenRefused() {
    AtomicInteger asked = new AtomicInteger();
    KubeCluster cluster =
        KubeCluster.fromRenewedKubeconfig(
            () -> config("{token: t" + asked.incrementAndGet() + "}"));
    assertThat(cluster).hasToString("KubeCluster whose kubeconfig is not read yet");
    server.answer(200, ScriptedServer.NO_ITEMS).answer(401, "{}");

    assertThat(authorizations(cluster, 3))
        .containsExactly("Bearer t1", "Bearer t1", "Bearer t2", "Bearer t2");
  }

  @Test
  void refusesARenewedKubeconfigThatNamesAnotherServer() {
    String first = config("{token: t}");
    Iterator<String> texts =
        List.of(first, first.replace(server.url(), "http://127.0.0.1:1")).iterator();
    server.answer(401, "{}");

    assertThatThrownBy(() -> authorizations(KubeCluster.fromRenewedKubeconfig(texts::next), 1))
        .hasMessageContaining("now names http://127.0.0.1:1/");
  }

  @Test
  void runsAnExecPluginAgainWhenItsTokenHasExpired() throws IOException {
    Path file =
        plugin(
            "echo >> runs; echo \"{\\\"status\\\":{\\\"token\\\":\\\"$(grep -c ^"
                + " runs)\\\",\\\"expirationTimestamp\\\":\\\"2001-01-01T00:00:00Z\\\"}}\"");
    assertThat(authorizations(KubeCluster.fromKubeconfig(file), 2))
        .containsExactly("Bearer 1", "Bearer 2");
  }

  @ParameterizedTest
  @CsvSource({
    "echo please log in >&2; exit 3, exit code 3: \"please log in\"",
    "echo " + SECRET + ", did not print an ExecCredential",
    "echo {}, neither a token nor"
  })
  void saysWhyAnExecPluginFailed(String script, String expected) throws IOException {
    Path file = plugin(script);
    assertThat(misconfigured(() -> KubeCluster.fromKubeconfig(file)))
        .hasMessageContaining(expected);
  }

  @Test
  void endsAnExecPluginThatHangsWithItsChildren() throws IOException {
    try (KubeCluster cluster =
        KubeCluster.fromKubeconfig(plugin("sleep 600 & echo $! > child; wait"))) {
      RunOptions brief = RunOptions.builder().timeout(Duration.ofMillis(100)).build();
      assertThatThrownBy(
              () -> cluster.uncordon(NodeSelection.matching("a"), UncordonScope.OURS, brief))
          .hasMessageContaining("did not finish within");
    }
    // A killed process keeps its id, though not its command, until its new parent has reaped it.
    long child = Long.parseLong(Files.readString(directory.resolve("bin/child")).strip());
    assertThat(
            Calls.inRealTime()
                .background()
                .poll(
                    Duration.ofSeconds(30),
                    Duration.ofMillis(100),
                    () -> ProcessHandle.of(child).flatMap(found -> found.info().command())))
        .as("the child")
        .isEmpty();
  }

  @Test
  void usesTheCallersClientWithoutChangingOrClosingIt() {
    ApiClient client = new ApiClient().setBasePath(server.url());
    OkHttpClient http = client.getHttpClient();
    KubeCluster cluster = KubeCluster.of(client);
    client.setApiKey("Bearer set-later");

    assertThat(authorizations(cluster, 1)).containsExactly("Bearer set-later");
    assertThat(client.getHttpClient()).isSameAs(http);
    assertThat(http.connectionPool().connectionCount()).isEqualTo(1);
  }
}
