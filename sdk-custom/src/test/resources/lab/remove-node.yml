- name: Remove nodes
  hosts: "{{ node }}"
  gather_facts: false
  tasks:
    - name: Reset the node
      raw: "{{ lab_script }} wipe {{ inventory_hostname }}"
      when: skip_confirmation and reset_nodes | default(true)
    - name: Delete the Node
      raw: "{{ lab_script }} unregister {{ inventory_hostname }}"
      delegate_to: "{{ groups['kube_control_plane'] | first }}"
