package io.nodepools.aws.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.nodepools.spi.Call;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Optional;
import java.util.function.Consumer;
import software.amazon.awssdk.awscore.AwsRequestOverrideConfiguration;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;

/**
 * A reply as AWS sent it, with the fields that an older SDK drops because it does not know them.
 */
public final class RawReply implements ExecutionInterceptor {
  private byte[] body = {};

  private RawReply() {}

  /** Returns the reply's body. The request must be sent with the configuration that it is given. */
  public static String read(
      Call call, String action, Consumer<AwsRequestOverrideConfiguration> request) {
    RawReply reply = new RawReply();
    AwsRequestOverrideConfiguration recording =
        AwsRequestOverrideConfiguration.builder()
            .addPlugin(
                client ->
                    client.overrideConfiguration(
                        client.overrideConfiguration().toBuilder()
                            .addExecutionInterceptor(reply)
                            .build()))
            .build();
    return Aws.read(
        call,
        action,
        () -> {
          request.accept(recording);
          return new String(reply.body, UTF_8);
        });
  }

  @Override
  public Optional<InputStream> modifyHttpResponseContent(
      Context.ModifyHttpResponse response, ExecutionAttributes attributes) {
    try (InputStream sent = response.responseBody().orElseGet(InputStream::nullInputStream)) {
      body = sent.readAllBytes();
      return Optional.of(new ByteArrayInputStream(body));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
