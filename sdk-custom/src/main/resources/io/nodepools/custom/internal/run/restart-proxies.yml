# Kubespray rewrites the proxy's list of API servers and leaves its restart to the operator.
- name: Tell the workers of the new API servers
  hosts: kube_node:!kube_control_plane
  gather_facts: false
  serial: 20%
  any_errors_fatal: true
  vars:
    nodepools_crictl: "{{ (bin_dir | default('/usr/local/bin')) | quote }}/crictl"
  tasks:
    - name: Restart the local API proxy
      raw: >-
        proxies=$({{ nodepools_crictl }} ps --quiet --label io.kubernetes.pod.namespace=kube-system
        --name '^(nginx-proxy|haproxy)$')
        && { test -z "$proxies" || {{ nodepools_crictl }} stop $proxies; }
