# A hollow node whose command is a list of arguments.
apiVersion: v1
kind: ReplicationController
metadata:
  name: hollow-node
spec:
  replicas: 1
  template:
    metadata:
      labels:
        name: hollow-node
    spec:
      containers:
        - name: hollow-kubelet
          image: kubemark.invalid/kubemark:v1.33.0
          command: [/kubemark, --morph=kubelet, "--name=$(NODE_NAME)"]
          args: [--max-pods, "50", --extended-resources=example.com/gpu=2]
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
        - name: hollow-proxy
          image: kubemark.invalid/kubemark:v1.33.0
          command: [/kubemark, --morph=proxy, "--name=$(NODE_NAME)"]
