# The controller's namespace holds its Jobs, each cluster's record and copies of SSH keys.
# Give nobody else rights in it.
apiVersion: v1
kind: Namespace
metadata:
  name: nodepools-system
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodepools-controller
  namespace: nodepools-system
---
# What it needs wherever objects are. For one watched namespace, a RoleBinding there is enough.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodepools-controller
rules:
  - apiGroups: [kubespray.nodepools.io]
    resources: [customclusters, custommachines]
    verbs: [get, list, watch, patch]
  - apiGroups: [kubespray.nodepools.io]
    resources: [attachedclusters]
    verbs: [get, list, watch]
  - apiGroups: [kubespray.nodepools.io]
    resources: [customclusters/status, custommachines/status, attachedclusters/status]
    verbs: [patch]
  # It reads keys and kubeconfigs, and writes each cluster's admin kubeconfig.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodepools-controller
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodepools-controller
subjects:
  - kind: ServiceAccount
    name: nodepools-controller
    namespace: nodepools-system
---
# What it needs in its own namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: nodepools-controller
  namespace: nodepools-system
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, create, update, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, create, update, delete]
  # The leader renews its Lease by an update, and a change its cluster's lock by a patch.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update, patch, delete]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, create, delete]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: nodepools-controller
  namespace: nodepools-system
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: nodepools-controller
subjects:
  - kind: ServiceAccount
    name: nodepools-controller
    namespace: nodepools-system
