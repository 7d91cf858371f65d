package io.nodepools.kube;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.Base64;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code auth-provider: oidc}, with a scripted issuer. */
class OidcTest {
  private static final String EXPIRED = jwt(-60);
  private static final String VALID = jwt(3600);
  private static final String RENEWED = jwt(7200);

  private final ScriptedServer server = new ScriptedServer();
  private final ScriptedServer issuer = new ScriptedServer();
  @TempDir Path directory;

  @AfterEach
  void stop() {
    server.close();
    issuer.close();
  }

  private static String jwt(long seconds) {
    String claims = "{\"exp\":" + (Instant.now().getEpochSecond() + seconds) + "}";
    return "e30."
        + Base64.getUrlEncoder().withoutPadding().encodeToString(claims.getBytes(UTF_8))
        + ".c2ln";
  }

  private String config(String id, String refresh) {
    return """
    # größe: first
    current-context: c
    contexts: [{name: c, context: {cluster: k, user: u}}]
    clusters: [{name: k, cluster: {server: "%s"}}]
    users:
    - name: u
      user:
        auth-provider:
          name: oidc
          config:
            idp-issuer-url: %s/realm/
            client-id: kube
            client-secret: s3cret
            id-token: %s
            refresh-token: "%s"
    """
        .formatted(server.url(), issuer.url(), id, refresh)
        .replace("\n", "\r\n");
  }

  private Path write(String text) throws IOException {
    return Files.writeString(directory.resolve("config"), text);
  }

  private ScriptedServer discovery() {
    return issuer.answer(200, "{'token_endpoint': '" + issuer.url() + "/token'}");
  }

  private void grants(ScriptedServer script) {
    script.answer(200, "{'id_token': '" + RENEWED + "', 'refresh_token': 'second'}");
  }

  private void read(KubeCluster cluster) {
    server.answer(200, ScriptedServer.NO_ITEMS);
    cluster.nodes();
  }

  private void readWith(Path file) {
    try (KubeCluster cluster = KubeCluster.fromKubeconfig(file)) {
      read(cluster);
      read(cluster);
    }
  }

  private NodepoolException failureOf(String config) {
    return catchThrowableOfType(NodepoolException.class, () -> readWith(write(config)));
  }

  @Test
  void aValidTokenIsSentWithoutAskingTheIssuer() throws IOException {
    readWith(write(config(VALID, "first")));

    assertThat(server.header("Authorization")).containsOnly("Bearer " + VALID);
    assertThat(issuer.seen).isEmpty();
  }

  @Test
  void anExpiredTokenIsRenewedOnceAndOnlyTheTokensChangeInTheFile() throws IOException {
    Path file = write(config(EXPIRED, "first"));
    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rw-------"));
    Path link = Files.createSymbolicLink(directory.resolve("link"), file);
    grants(discovery());

    readWith(link);

    assertThat(server.header("Authorization")).containsOnly("Bearer " + RENEWED);
    assertThat(issuer.seen)
        .extracting(ScriptedServer.Seen::uri)
        .containsExactly("/realm/.well-known/openid-configuration", "/token");
    assertThat(issuer.seen.get(1).body()).isEqualTo("grant_type=refresh_token&refresh_token=first");
    assertThat(issuer.header("Authorization").get(1)).isEqualTo("Basic a3ViZTpzM2NyZXQ=");
    assertThat(Files.readString(file)).isEqualTo(config(RENEWED, "second"));
    assertThat(Files.getPosixFilePermissions(file))
        .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    assertThat(link).isSymbolicLink();
    assertThat(directory.toFile().list()).containsExactlyInAnyOrder("config", "link");
  }

  @Test
  void anIssuerThatRefusesTheHeaderGetsTheLoginInTheForm() throws IOException {
    grants(discovery().answer(401, "{'error': 'invalid_client'}"));

    readWith(write(config(EXPIRED, "first")));

    assertThat(issuer.seen.get(2).body()).endsWith("&client_id=kube&client_secret=s3cret");
  }

  @Test
  void aRefusedTokenIsRenewedWithTheRefreshTokenThatKubectlStoredMeanwhile() throws IOException {
    try (KubeCluster cluster = KubeCluster.fromKubeconfig(write(config(VALID, "first")))) {
      read(cluster);
      write(config(VALID, "of-kubectl"));
      grants(discovery());
      server.answer(401, "{}");
      read(cluster);
    }

    assertThat(issuer.seen.get(1).body()).endsWith("refresh_token=of-kubectl");
    assertThat(server.header("Authorization")).last().isEqualTo("Bearer " + RENEWED);
  }

  @Test
  void aFileThatKubectlHasLockedIsLeftAloneAndTheCallGoesOn() throws IOException {
    Path file = write(config(EXPIRED, "first"));
    Path lock = Files.createFile(directory.resolve("config.lock"));
    grants(discovery());

    readWith(file);

    assertThat(Files.readString(file)).isEqualTo(config(EXPIRED, "first"));
    assertThat(lock).exists();
  }

  @Test
  void theTokensAreStoredOnceKubectlHasLiftedItsLock() throws IOException {
    Path file = write(config(EXPIRED, "first"));
    Path lock = Files.createFile(directory.resolve("config.lock"));
    discovery()
        .otherwise(
            request -> {
              CompletableFuture.delayedExecutor(300, MILLISECONDS)
                  .execute(() -> lock.toFile().delete());
              return new ScriptedServer.Answer(
                  200,
                  "{\"id_token\": \"" + RENEWED + "\", \"refresh_token\": \"second\"}",
                  Map.of());
            });

    readWith(file);

    assertThat(Files.readString(file)).isEqualTo(config(RENEWED, "second"));
  }

  @Test
  void aTokenWithPunctuationIsStoredInQuotes() throws IOException {
    Path file = write(config(EXPIRED, "first").replace("\"first\"", "first"));
    discovery().answer(200, "{'id_token': '" + RENEWED + "', 'refresh_token': '!a$1 #b'}");

    readWith(file);

    assertThat(Files.readString(file)).isEqualTo(config(RENEWED, "!a$1 #b"));
  }

  @Test
  void whoeverLosesARaceToRenewTakesTheWinnersTokens() throws IOException {
    Path file = write(config(EXPIRED, "first"));
    discovery()
        .otherwise(
            request -> {
              try {
                write(config(RENEWED, "second"));
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
              return new ScriptedServer.Answer(400, "{\"error\": \"invalid_grant\"}", Map.of());
            });

    readWith(file);

    assertThat(server.header("Authorization")).containsOnly("Bearer " + RENEWED);
  }

  @Test
  void aLoginThatHasEndedSaysSoWithoutItsSecrets() {
    String refusal = "{'error': 'invalid_grant', 'error_description': 'first is spent'}";
    discovery().answer(400, refusal).answer(400, refusal);

    NodepoolException failure = failureOf(config(EXPIRED, "first"));

    assertThat(failure.code()).isEqualTo(Code.UNAUTHENTICATED);
    assertThat(failure)
        .hasMessageContainingAll("invalid_grant", "Log in again")
        .hasMessageNotContainingAny("first", "s3cret");
    assertThat(failureOf(config(EXPIRED, ""))).hasMessageContaining("there is no refresh-token");
  }

  @Test
  void noTokenGoesOverANetworkInClearText() {
    issuer.answer(200, "{'token_endpoint': 'http://issuer.invalid/token'}");

    assertThat(failureOf(config(EXPIRED, "first"))).hasMessageContaining("no https token_endpoint");
    assertThat(
            failureOf(
                config(VALID, "first").replace(issuer.url() + "/realm", "http://issuer.invalid")))
        .hasMessageContaining("idp-issuer-url must be an https URL");
  }
}
