# Changes nothing. "Changed" only tells the caller that the machine holds a node or an etcd member.
- name: Check the machines
  hosts: nodepools_targets
  gather_facts: false
  tasks:
    - name: Log in and look for a cluster
      raw: >-
        if test -e {{ (kube_config_dir | default('/etc/kubernetes')) | quote }}/kubelet.conf
        || test -e {{ (etcd_data_dir | default('/var/lib/etcd')) | quote }}/member;
        then echo nodepools-occupied; fi
      register: probe
      changed_when: "'nodepools-occupied' in probe.stdout | default('')"
