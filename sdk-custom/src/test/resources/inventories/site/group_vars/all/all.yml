---
container_manager: containerd
api_address: 10.0.0.100
loadbalancer_apiserver:
  address: "{{ api_address }}"
  port: 8443
upstream_dns_servers: [10.0.0.2, 10.0.0.3]
