apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop-cluster-config
      namespace: default
    data:
      cluster-config: |
        kube_version: v1.25.6
        download_run_once: true
        download_container: false
        download_localhost: true
        kube_pods_subnet: 192.168.0.0/16
        kube_network_plugin: cilium
        kube_vip_enabled: true
        kube_proxy_strict_arp: true
        kube_vip_controlplane_enabled: true
        kube_vip_address: 10.0.0.100
        loadbalancer_apiserver:
          address: 10.0.0.100
          port: 6443
        kube_vip_services_enabled: false
        kube_vip_arp_enabled: true
        apiserver_loadbalancer_domain_name: 10.0.0.100
        supplementary_addresses_in_ssl_keys: [127.0.0.100,api.shop.test]
        kube_vip_lb_enable: true
        cluster_name: shop
        kube_feature_gates:
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: shop-cluster-hosts
      namespace: default
    data:
      cluster-hosts: |
        [all]

        master1 ansible_host=127.0.0.11 ip=10.0.0.11

        node1 ansible_host=127.0.0.21 ip=10.0.0.21

        [kube_control_plane]

        master1

        [etcd]
        master1

        [kube_node]
        node1

        [k8s-cluster:children]
        kube_node
        kube_control_plane
