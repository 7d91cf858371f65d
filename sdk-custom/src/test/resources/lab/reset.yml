- name: Reset the cluster
  hosts: etcd:k8s_cluster
  gather_facts: false
  tasks:
    - name: Reset the node
      raw: "{{ lab_script }} wipe {{ inventory_hostname }} && {{ lab_script }} unregister {{ inventory_hostname }}"
      when: reset_confirmation == 'yes'
