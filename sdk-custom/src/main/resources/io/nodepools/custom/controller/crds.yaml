apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: customclusters.kubespray.nodepools.io
spec:
  group: kubespray.nodepools.io
  scope: Namespaced
  names: {kind: CustomCluster, plural: customclusters, categories: [nodepools]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: boolean, jsonPath: .status.ready}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Version, type: string, jsonPath: .spec.kubernetesVersion}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A Kubespray cluster on the machines of a CustomMachine.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: '!has(self.spec.confirmTermination) || self.spec.confirmTermination == self.metadata.name'
              message: confirmTermination must be the name of this object
            - rule: size(self.metadata.name) <= 242
              message: the name must leave room for that of its kubeconfig Secret
          properties:
            spec:
              type: object
              required: [machineRef, controlPlane, kubernetesVersion]
              properties:
                machineRef:
                  description: The CustomMachine, in this namespace. Machines with no role are spares.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: machineRef cannot be changed}
                controlPlane:
                  description: The control-plane machines. Later ones are appended; the first stays.
                  type: array
                  minItems: 1
                  items: &machine {type: string, maxLength: 63, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                etcd:
                  description: An odd number of etcd members; by default the first control plane.
                  type: array
                  items: *machine
                alsoWorkers:
                  description: Those control-plane and etcd machines that run workloads too.
                  type: array
                  items: *machine
                pools:
                  description: The worker pools. A machine that leaves its pool is drained and wiped.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      machines: {type: array, items: *machine}
                      labels: {type: object, additionalProperties: {type: string}}
                      taints: {description: 'Each is key=value:Effect.', type: array, items: {type: string}}
                      kubernetesVersion: {description: Holds the pool below the cluster's version., type: string}
                      variables: &variables
                        description: Ansible variables that the controller allows. Text stays literal.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                kubernetesVersion: {description: Such as 1.34.3. It rises one minor at a time., type: string}
                kubesprayRelease: {description: Such as 2.30; by default the oldest with the version., type: string}
                cni: {description: The network plugin; calico by default., type: string}
                podCidr: {description: 10.233.64.0/18 by default., type: string}
                serviceCidr: {description: 10.233.0.0/18 by default., type: string}
                clusterName: {description: The name that kubeadm gives it; cluster.local by default., type: string}
                dnsDomain: {description: The DNS suffix of services; cluster.local by default., type: string}
                imageRepository: {description: Where Kubernetes' own images come from., type: string}
                featureGates: {type: object, additionalProperties: {type: boolean}}
                kubeadmFeatureGates: {type: object, additionalProperties: {type: boolean}}
                controlPlaneAddress: {description: The one IP address in front of all API servers., type: string}
                controlPlanePort: {type: integer, minimum: 1, maximum: 65535}
                kubeVip: {description: Whether kube-vip serves that address; true by default., type: boolean}
                loadBalancerDomainName: {description: The DNS name of that address., type: string}
                certSans: {type: array, items: {type: string}}
                apiEndpoint: {description: The https URL at which the controller reaches the cluster., type: string}
                variables: *variables
                nodeVariables: *variables
                adopt:
                  description: The machines already hold this cluster; record it and install nothing.
                  type: boolean
                drain:
                  type: object
                  properties:
                    timeoutSeconds: {type: integer, format: int32, minimum: 1}
                    evictUnmanagedPods: {type: boolean}
                    deleteEmptyDirData: {type: boolean}
                rollout:
                  type: object
                  properties:
                    maxUnavailable: {x-kubernetes-int-or-string: true}
                deadMachines:
                  type: object
                  properties:
                    forcedRemovals:
                      description: Machines to give up uncleaned if they cannot be reached.
                      type: array
                      items: *machine
                    skippedWorkers:
                      description: Workers that runs for other machines leave out.
                      type: array
                      items: *machine
                confirmTermination:
                  description: Set to this object's name, deleting it or its namespace WIPES every machine.
                  type: string
                  maxLength: 253
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                ready: {type: boolean}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                phase: {type: string}
                progress: {type: string}
                warnings: {type: array, items: {type: string}}
                record: {description: The cluster's name in the controller's namespace., type: string}
                apiEndpoint: {type: string}
                kubeconfigSecretRef:
                  type: object
                  properties:
                    name: {type: string}
                    key: {type: string}
                machines:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      state: {type: string}
                      pool: {type: string}
                      kubernetesVersion: {type: string}
                      upToDate: {type: boolean}
                      problem: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: custommachines.kubespray.nodepools.io
spec:
  group: kubespray.nodepools.io
  scope: Namespaced
  names: {kind: CustomMachine, plural: custommachines, categories: [nodepools]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: boolean, jsonPath: .status.ready}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Cluster, type: string, jsonPath: .status.cluster}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: The machines that one CustomCluster may use.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [machines]
              properties:
                ssh: &ssh
                  description: How to log in. A field on a machine wins over the same one on the spec.
                  type: object
                  properties:
                    user: {description: Root by default; any other needs sudo without a password., type: string}
                    port: &port {type: integer, minimum: 1, maximum: 65535}
                    key: &key
                      description: A Secret in this namespace with the entry ssh-privatekey.
                      type: object
                      required: [secret]
                      properties:
                        secret: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                    skipHostKeyCheck: {description: Accepts any host that has no hostKey., type: boolean}
                    bastion:
                      type: object
                      required: [address]
                      properties:
                        address: {type: string}
                        port: *port
                        user: {type: string}
                        key: *key
                        hostKey: {type: string}
                machines:
                  type: array
                  minItems: 1
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {description: Becomes the host name and the Node's name., type: string}
                      publicAddress: {description: Where SSH connects; by default the name., type: string}
                      privateAddress: {description: Its IPv4 address within the cluster., type: string}
                      hostKey: {description: Its public host key., type: string}
                      ssh: *ssh
                      labels: {type: object, additionalProperties: {type: string}}
                      taints: {description: 'Each is key=value:Effect.', type: array, items: {type: string}}
                      variables:
                        description: Ansible variables that the controller allows. Text stays literal.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                ready: {type: boolean}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                cluster: {description: The CustomCluster that has claimed these machines., type: string}
                checkedAt: {type: string, format: date-time}
                checkedInputs: {description: A digest of what the last check was made with., type: string}
                machines:
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      ready: {type: boolean}
                      problem: {type: string}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: attachedclusters.kubespray.nodepools.io
spec:
  group: kubespray.nodepools.io
  scope: Namespaced
  names: {kind: AttachedCluster, plural: attachedclusters, categories: [nodepools]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Ready, type: boolean, jsonPath: .status.ready}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Endpoint, type: string, jsonPath: .status.apiEndpoint}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A cluster made elsewhere, known by its kubeconfig.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [kubeconfig]
              properties:
                kubeconfig:
                  description: A Secret in this namespace. Its kubeconfig may not run commands or read files.
                  type: object
                  required: [name]
                  properties:
                    name: {type: string, maxLength: 253, pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'}
                    key: {type: string, default: value, pattern: '^[-._a-zA-Z0-9]+$'}
            status:
              type: object
              properties:
                observedGeneration: {type: integer, format: int64}
                ready: {type: boolean}
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                apiEndpoint: {type: string}
