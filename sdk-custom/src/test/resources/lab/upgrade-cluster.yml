- name: Upgrade
  hosts: k8s_cluster
  gather_facts: false
  tasks:
    - name: Upgrade the node
      raw: "{{ lab_script }} upgrade {{ inventory_hostname }} {{ kube_version }}"
