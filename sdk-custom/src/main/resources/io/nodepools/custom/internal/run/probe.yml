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

    # A DNS name or a forwarded port can come to lead elsewhere. Kubespray makes this check before it
    # installs, under the same switch, but not before it wipes. A new machine may still lack "ip".
    - name: Check that this is the right machine
      raw: >-
        PATH="$PATH:/usr/sbin:/sbin";
        if command -v ip >/dev/null && ! ip -4 route get {{ ip | quote }} | grep -q '^local ';
        then echo the machine at {{ ansible_host | quote }} does not have {{ ip | quote }}; exit 1; fi
      when:
        - "'k8s_cluster' in groups"
        - ip != ansible_host
        - not ignore_assert_errors | default(false) | bool
      changed_when: false
