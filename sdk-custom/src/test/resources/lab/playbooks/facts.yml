- name: Gather facts
  hosts: k8s_cluster:etcd
  gather_facts: false
  tasks:
    - name: Cache a fact
      set_fact:
        lab_address: "{{ ip }}"
        cacheable: true
