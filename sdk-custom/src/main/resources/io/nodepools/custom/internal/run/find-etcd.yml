# Changes nothing. "Changed" only tells the caller that the machine holds an etcd member's data.
- name: Find the etcd members
  hosts: nodepools_targets
  gather_facts: false
  tasks:
    - name: Look for etcd's data
      raw: >-
        if test -e {{ (etcd_data_dir | default('/var/lib/etcd')) | quote }}/member;
        then echo nodepools-etcd; fi
      register: probe
      changed_when: "'nodepools-etcd' in probe.stdout | default('')"
