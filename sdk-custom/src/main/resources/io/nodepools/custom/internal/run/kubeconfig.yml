- name: Fetch the admin kubeconfig
  hosts: nodepools_targets
  gather_facts: false
  tasks:
    - name: Read admin.conf
      slurp:
        src: "{{ kube_config_dir | default('/etc/kubernetes') }}/admin.conf"
      tags: nodepools_kubeconfig
