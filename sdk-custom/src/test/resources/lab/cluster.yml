- name: Install the cluster
  hosts: k8s_cluster
  gather_facts: false
  tasks:
    - name: Install the node
      raw: "{{ lab_script }} install {{ inventory_hostname }} {{ kube_version }} {{ 'etcd' if 'etcd' in group_names else '' }}"
    - name: Keep the note and a generated credential
      copy:
        content: "{{ {'note': lab_note, 'token': lookup('password', inventory_dir + '/credentials/lab.creds')} | to_json }}"
        dest: "{{ kube_config_dir }}/note.json"
      when: lab_note is defined
