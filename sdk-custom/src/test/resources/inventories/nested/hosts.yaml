# As Kubespray's inventory builder wrote them, with later additions.
all:
  hosts:
    node2: &common
      ansible_host: 127.0.0.2
      ip: 10.0.0.2
      ansible_user: ubuntu
    node1:
      <<: *common
      ansible_host: 127.0.0.1
      ip: 10.0.0.1
      note: Grüezi
    node3:2200:
      ansible_host: 127.0.0.3
      ip: 10.0.0.3
  vars:
    kube_version: 1.34.3
    download_container: no
  children:
    kube_control_plane:
      hosts:
        node2:
        node1: {}
    etcd:
      hosts: node2
    k8s_cluster:
      children:
        kube_control_plane:
        kube_node:
          hosts:
            node3:
          children:
            batch:
              vars:
                tier: batch
              hosts:
                127.0.1.[1:5:2]:
    calico_rr:
      hosts: {}
