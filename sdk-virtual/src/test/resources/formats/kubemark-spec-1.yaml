# The spec from which kubemark-1.json was made. Its hash is that pool's revision.
apiVersion: v1
kind: Pod
metadata:
  annotations: {note: "größer <&>"}
spec:
  terminationGracePeriodSeconds: 5
  volumes:
  - name: kubeconfig
    secret: {secretName: kubeconfig, defaultMode: 0400}
  containers:
  - name: hollow-kubelet
    image: example.test/kubemark:v1.34.3
    command: [/kubemark, --morph=kubelet, "--name=$(NODE_NAME)", --max-pods=50]
    env:
    - name: NODE_NAME
      valueFrom: {fieldRef: {fieldPath: metadata.name}}
    resources:
      requests: {cpu: 0.5, memory: 100Mi}
    securityContext: {runAsNonRoot: true}
