package io.nodepools.custom.internal.inventory;

import io.nodepools.custom.ClusterSpec;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The settings of a spec, from the Kubespray variables that they stand for. */
final class ClusterSettings {
  static final String VERSION = "kube_version";

  private static final String BALANCER = "loadbalancer_apiserver";
  private static final String BALANCER_NAME = "apiserver_loadbalancer_domain_name";
  private static final String VIP_ADDRESS = "kube_vip_address";
  private static final List<String> SHARED =
      List.of(
          "kube_network_plugin",
          "kube_pods_subnet",
          "kube_service_addresses",
          "cluster_name",
          "dns_domain",
          "kube_image_repo",
          "kube_feature_gates",
          "kubeadm_feature_gates",
          "supplementary_addresses_in_ssl_keys",
          BALANCER,
          BALANCER_NAME);
  private static final Map<String, Boolean> VIP_FLAGS =
      Map.of(
          "kube_vip_enabled",
          true,
          "kube_vip_controlplane_enabled",
          true,
          "kube_vip_arp_enabled",
          true,
          "kube_vip_lb_enable",
          true,
          "kube_proxy_strict_arp",
          true,
          "kube_vip_services_enabled",
          false);

  private final HostVariables first;
  private final boolean kubeVip;

  /** Takes the settings of the first node, which all others must agree with. */
  ClusterSettings(List<HostVariables> nodes) {
    first = nodes.get(0);
    for (String name : SHARED) {
      Optional<Object> expected = first.value(name);
      nodes.stream()
          .filter(node -> node.has(name) && !node.value(name).equals(expected))
          .forEach(
              node ->
                  node.block(
                      name
                          + " differs from that of "
                          + first.host
                          + ", and a cluster has only one"));
    }
    // Any other use of kube-vip stays as it was written, in variables.
    kubeVip =
        first.has(BALANCER_NAME)
            && balancer("address").isPresent()
            && nodes.stream()
                .allMatch(
                    node ->
                        VIP_FLAGS.entrySet().stream()
                                .allMatch(
                                    flag -> flag.getValue().equals(node.written(flag.getKey())))
                            && Values.printed(node.written(VIP_ADDRESS))
                                .equals(balancer("address")));
  }

  /** Whether a setting stands for this variable. */
  boolean covers(String name) {
    return name.equals(VERSION)
        || SHARED.contains(name)
        || (kubeVip && (name.equals(VIP_ADDRESS) || VIP_FLAGS.containsKey(name)));
  }

  /** The version that a host is given, without its "v". */
  static Optional<String> version(HostVariables host) {
    if (host.written(VERSION) instanceof Number) {
      host.block(
          VERSION
              + " is a number, in which 1.30 cannot be told from 1.3; write the whole version, such"
              + " as 1.30.4"
              + host.numericVersions());
      return Optional.empty();
    }
    return host.text(VERSION).map(version -> version.replaceFirst("^v", ""));
  }

  void applyTo(ClusterSpec.Builder spec) {
    first.text("kube_network_plugin").ifPresent(spec::cni);
    first.text("kube_pods_subnet").ifPresent(spec::podCidr);
    first.text("kube_service_addresses").ifPresent(spec::serviceCidr);
    first.text("cluster_name").ifPresent(spec::clusterName);
    // In Kubespray, though not in a spec, the DNS suffix follows the name.
    first.text("dns_domain", "cluster_name").ifPresent(spec::dnsDomain);
    first.text("kube_image_repo").ifPresent(spec::imageRepository);
    first.text(BALANCER_NAME).ifPresent(spec::loadBalancerDomainName);
    spec.featureGates(gates("kube_feature_gates"))
        .kubeadmFeatureGates(gates("kubeadm_feature_gates"));
    spec.certSans(texts("supplementary_addresses_in_ssl_keys"));
    balancer("address").ifPresent(address -> spec.controlPlaneAddress(address).kubeVip(kubeVip));
    balancer("port")
        .ifPresent(port -> spec.controlPlanePort(Logins.port(BALANCER + ".port", port)));
    if (first.value(BALANCER).isPresent() && balancer("address").isEmpty()) {
      first.block(BALANCER + " has no address");
    }
  }

  private Optional<String> balancer(String key) {
    return first
        .value(BALANCER)
        .flatMap(
            value ->
                value instanceof Map<?, ?> entries
                    ? Values.printed(entries.get(key))
                    : Optional.empty());
  }

  private Map<String, Boolean> gates(String name) {
    Map<String, Boolean> gates = new LinkedHashMap<>();
    // Kubespray joins the items with commas, so one item may hold several.
    texts(name).stream()
        .flatMap(item -> Arrays.stream(item.split(",", -1)))
        .forEach(
            gate -> {
              String[] parts = gate.strip().split("\\s*=\\s*", -1);
              if (parts.length == 2 && parts[1].matches("(?i)true|false")) {
                gates.put(parts[0], Boolean.parseBoolean(parts[1]));
              } else {
                first.block(name + " must hold items like Name=true");
              }
            });
    return gates;
  }

  private List<String> texts(String name) {
    if (first.value(name).orElse(List.of()) instanceof List<?> items) {
      return items.stream().map(item -> Values.printed(item).orElse("")).toList();
    }
    first.block(name + " must be a list");
    return List.of();
  }
}
