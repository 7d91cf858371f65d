- name: Add workers
  hosts: kube_node
  gather_facts: false
  tasks:
    - name: Stop if a host outside the limit has no cached facts
      assert:
        that: groups['k8s_cluster'] | map('extract', hostvars) | selectattr('ansible_facts.lab_address', 'undefined') | list == []
      run_once: true
    - name: Try something optional
      fail:
        msg: this failure does not matter
      ignore_errors: true
    - name: Join the node
      raw: "{{ lab_script }} install {{ inventory_hostname }} {{ kube_version }}"
