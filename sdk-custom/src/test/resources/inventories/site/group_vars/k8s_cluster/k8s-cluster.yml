---
cluster_name: zurich.local
dns_domain: "{{ cluster_name }}"
kube_network_plugin: cilium
kube_pods_subnet: 10.200.0.0/16
kube_service_addresses: 10.201.0.0/16
kube_feature_gates: ["InPlacePodVerticalScaling=True"]
supplementary_addresses_in_ssl_keys: [api.zurich.test]
credentials_dir: "{{ inventory_dir }}/credentials"
kube_cert_dir: "{{ kube_config_dir }}/ssl"
banner: !unsafe "{{ stays text }}"
