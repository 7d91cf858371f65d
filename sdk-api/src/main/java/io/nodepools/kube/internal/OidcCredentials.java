package io.nodepools.kube.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Json;
import io.nodepools.internal.Text;
import io.nodepools.internal.Threads;
import io.nodepools.internal.files.YamlNode;
import io.nodepools.spi.Call;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import okhttp3.FormBody;
import okhttp3.HttpUrl;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.Response;

/**
 * A kubeconfig's {@code auth-provider: oidc}: an ID token, renewed at its issuer as it runs out.
 */
final class OidcCredentials extends ExpiringCredentials {
  private static final Duration CLOCK_SKEW = Duration.ofSeconds(10);
  private static final Duration REQUEST_LIMIT = Duration.ofSeconds(30);
  private static final long REPLY_LIMIT = 1 << 20;

  private record Answer(int status, JsonObject body) {}

  private final HttpUrl issuer;
  private final String clientId;
  private final String clientSecret;
  private final OkHttpClient http;
  private final OidcTokens tokens;
  private final Identity base;
  private String lastIssued = "";

  OidcCredentials(
      YamlNode config, HttpUrl issuer, OkHttpClient http, OidcTokens tokens, Identity base) {
    this.issuer = issuer;
    this.clientId = config.get("client-id").requiredText();
    this.clientSecret = config.get("client-secret").text().orElse("");
    this.http = http;
    this.tokens = tokens;
    this.base = base;
  }

  static Optional<HttpUrl> confidential(String url) {
    return Optional.ofNullable(HttpUrl.parse(url)).filter(Credentials::maySendTo);
  }

  @Override
  Issued issue(Call call) {
    tokens.reread();
    boolean expired = !Instant.now().isBefore(renewalOf(tokens.id()));
    // To be asked again for a token that has not expired means that the server refused it.
    if (expired || (tokens.id().equals(lastIssued) && !tokens.refresh().isEmpty())) {
      refresh(call);
    }
    lastIssued = tokens.id();
    return new Issued(base.withToken(lastIssued), renewalOf(lastIssued));
  }

  private void refresh(Call call) {
    if (tokens.refresh().isEmpty()) {
      throw logInAgain("the id-token is not valid, and there is no refresh-token");
    }
    HttpUrl metadata =
        issuer.newBuilder().addPathSegments(".well-known/openid-configuration").build();
    HttpUrl endpoint =
        confidential(
                Json.text(send(call, new Request.Builder().url(metadata)).body(), "token_endpoint"))
            .orElseThrow(
                () ->
                    new NodepoolException(
                        Code.CONFIGURATION, metadata + " names no https token_endpoint"));
    FormBody.Builder form =
        new FormBody.Builder()
            .add("grant_type", "refresh_token")
            .add("refresh_token", tokens.refresh());
    // Some issuers take the client's login only in the header, and others only in the form.
    String login =
        okhttp3.Credentials.basic(
            URLEncoder.encode(clientId, UTF_8), URLEncoder.encode(clientSecret, UTF_8));
    Answer answer =
        send(
            call,
            new Request.Builder().url(endpoint).header("Authorization", login).post(form.build()));
    if (answer.status() != 200) {
      form.add("client_id", clientId);
      if (!clientSecret.isEmpty()) {
        form.add("client_secret", clientSecret);
      }
      answer = send(call, new Request.Builder().url(endpoint).post(form.build()));
    }
    if (answer.status() != 200) {
      if (tokens.awaitOthers() && Instant.now().isBefore(renewalOf(tokens.id()))) {
        return;
      }
      // Only the standard's codes are quoted, since the rest of a reply may repeat a token.
      String error = Json.text(answer.body(), "error");
      throw logInAgain(
          issuer
              + " answered HTTP "
              + answer.status()
              + (error.matches("(invalid|unauthorized|unsupported)_[a-z_]{1,20}")
                  ? " " + error
                  : ""));
    }
    String id = Json.text(answer.body(), "id_token");
    boolean usable = renewalOf(id).isAfter(Instant.MIN);
    // The old refresh token may be spent by now, so a new one is kept whatever came with it.
    tokens.save(
        usable ? id : tokens.id(),
        Json.optionalText(answer.body(), "refresh_token").orElse(tokens.refresh()));
    if (!usable) {
      throw logInAgain(issuer + " sent no id_token; the login needs the scope openid");
    }
  }

  private Answer send(Call call, Request.Builder request) {
    Duration limit = Collections.min(List.of(REQUEST_LIMIT, call.remaining().plusSeconds(2)));
    try (Response response =
        http.newBuilder().callTimeout(limit).build().newCall(request.build()).execute()) {
      if (response.code() >= 500 || response.code() == 429) {
        throw new NodepoolException(
            Code.UNAVAILABLE, "The OIDC issuer " + issuer + " answered HTTP " + response.code());
      }
      return new Answer(response.code(), objectIn(response.peekBody(REPLY_LIMIT).string()));
    } catch (IOException e) {
      throw Thread.currentThread().isInterrupted()
          ? Threads.interrupted()
          : new NodepoolException(
              Code.UNREACHABLE,
              "Cannot reach the OIDC issuer " + issuer + ": " + Text.messageOf(e),
              e);
    } finally {
      http.connectionPool().evictAll();
    }
  }

  /** What is no JSON web token counts as long expired. */
  private static Instant renewalOf(String token) {
    if (!token.matches("[\\w-]+\\.[\\w-]+\\.[\\w-]*")) {
      return Instant.MIN;
    }
    try {
      byte[] claims = Base64.getUrlDecoder().decode(token.split("\\.", -1)[1]);
      return Instant.ofEpochSecond(Json.number(0, objectIn(new String(claims, UTF_8)), "exp"))
          .minus(CLOCK_SKEW);
    } catch (IllegalArgumentException | DateTimeException e) {
      return Instant.MIN;
    }
  }

  private static JsonObject objectIn(String text) {
    try {
      return Json.parseObject("reply", text);
    } catch (IllegalArgumentException e) {
      return new JsonObject();
    }
  }

  private static NodepoolException logInAgain(String why) {
    return new NodepoolException(
        Code.UNAUTHENTICATED,
        "Cannot renew the kubeconfig's OIDC login: " + why + ". Log in again");
  }
}
