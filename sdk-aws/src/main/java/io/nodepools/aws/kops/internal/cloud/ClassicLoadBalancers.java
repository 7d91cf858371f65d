package io.nodepools.aws.kops.internal.cloud;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.nodepools.NodepoolException;
import io.nodepools.aws.internal.Aws;
import io.nodepools.spi.Call;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.SdkHttpRequest;
import software.amazon.awssdk.services.elasticloadbalancingv2.ElasticLoadBalancingV2Client;
import software.amazon.awssdk.utils.http.SdkHttpUtils;

/**
 * The few requests that classic load balancers need. Both generations share an address, a signature
 * and a form of error, so these travel in the place of a harmless request of the newer client, with
 * its credentials, proxy and retries, and spare users one more dependency.
 */
final class ClassicLoadBalancers {
  private static final String NO_LIMITS =
      "<DescribeAccountLimitsResponse><DescribeAccountLimitsResult/></DescribeAccountLimitsResponse>";

  private final ElasticLoadBalancingV2Client client;

  ClassicLoadBalancers(ElasticLoadBalancingV2Client client) {
    this.client = client;
  }

  void register(Call call, String balancer, String instance) {
    write(call, "RegisterInstancesWithLoadBalancer", balancer, instance);
  }

  void deregister(Call call, String balancer, String instance) {
    write(call, "DeregisterInstancesFromLoadBalancer", balancer, instance);
  }

  private void write(Call call, String action, String balancer, String instance) {
    Aws.write(
        call,
        "elasticloadbalancing:" + action,
        () ->
            send(
                action,
                Map.of("LoadBalancerName", balancer, "Instances.member.1.InstanceId", instance)));
  }

  /**
   * Each registered instance with its state. One that is still draining counts as {@code
   * InService}.
   */
  Map<String, String> instanceStates(Call call, String balancer) {
    Map<String, String> states = new HashMap<>();
    for (String member :
        elements(
            read(call, "DescribeInstanceHealth", Map.of("LoadBalancerName", balancer)), "member")) {
      elements(member, "InstanceId")
          .forEach(id -> states.put(id, String.join("", elements(member, "State"))));
    }
    return states;
  }

  Optional<String> dnsName(Call call, String balancer) {
    return elements(
            read(call, "DescribeLoadBalancers", Map.of("LoadBalancerNames.member.1", balancer)),
            "DNSName")
        .stream()
        .findFirst();
  }

  private String read(Call call, String action, Map<String, String> parameters) {
    return Aws.read(call, "elasticloadbalancing:" + action, () -> send(action, parameters));
  }

  private String send(String action, Map<String, String> parameters) {
    StringBuilder form = new StringBuilder("Action=" + action + "&Version=2012-06-01");
    parameters.forEach(
        (name, value) ->
            form.append('&').append(name).append('=').append(SdkHttpUtils.urlEncode(value)));
    Exchange exchange = new Exchange(form.toString());
    client.describeAccountLimits(
        request ->
            request.overrideConfiguration(
                once ->
                    once.addPlugin(
                        settings ->
                            settings.overrideConfiguration(
                                more -> more.addExecutionInterceptor(exchange)))));
    String reply = requireNonNullElse(exchange.reply, "");
    // The reply to any other request would read as a load balancer without instances.
    if (!reply.contains("<" + action + "Response")) {
      throw new NodepoolException(
          NodepoolException.Code.BACKEND_FAILURE,
          "This release of the AWS SDK did not send " + action + " to the classic load balancer");
    }
    return reply;
  }

  /** The values read here are ids, states and host names, none of which needs unescaping. */
  private static List<String> elements(String xml, String name) {
    return Pattern.compile("<" + name + ">(.*?)</" + name + ">", Pattern.DOTALL)
        .matcher(xml)
        .results()
        .map(found -> found.group(1).strip())
        .toList();
  }

  private static final class Exchange implements ExecutionInterceptor {
    private final String form;
    private volatile @Nullable String reply;

    Exchange(String form) {
      this.form = form;
    }

    @Override
    public SdkHttpRequest modifyHttpRequest(
        Context.ModifyHttpRequest context, ExecutionAttributes attributes) {
      return context.httpRequest().toBuilder()
          .clearQueryParameters()
          .putHeader("Content-Type", "application/x-www-form-urlencoded; charset=utf-8")
          .putHeader("Content-Length", Integer.toString(form.length()))
          .build();
    }

    @Override
    public Optional<RequestBody> modifyHttpContent(
        Context.ModifyHttpRequest context, ExecutionAttributes attributes) {
      return Optional.of(RequestBody.fromString(form));
    }

    @Override
    public Optional<InputStream> modifyHttpResponseContent(
        Context.ModifyHttpResponse context, ExecutionAttributes attributes) {
      if (!context.httpResponse().isSuccessful()) {
        return context.responseBody();
      }
      try (InputStream body = context.responseBody().orElseGet(InputStream::nullInputStream)) {
        reply = new String(body.readAllBytes(), UTF_8);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
      return Optional.of(new ByteArrayInputStream(NO_LIMITS.getBytes(UTF_8)));
    }
  }
}
