# Between them these groups set every key that enters a fingerprint. eks-fingerprints-1.json has
# what AWS keeps for each.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata: {name: shop, region: eu-west-1, version: "1.34"}
vpc:
  securityGroup: sg-0c
  subnets:
    private:
      one: {id: subnet-01}
    public:
      two: {id: subnet-02}
nodeGroups:
- name: plain
- name: mixed
  instancesDistribution:
    instanceTypes: [t3.small, t3.medium]
    maxPrice: 0.0170
    onDemandBaseCapacity: 1
    onDemandPercentageAboveBaseCapacity: 50
    spotInstancePools: 2
    spotAllocationStrategy: lowest-price
    capacityRebalance: true
  amiFamily: AmazonLinux2
  ami: ami-0123456789abcdef0
  volumeSize: 100
  volumeType: gp3
  volumeName: /dev/xvda
  volumeIOPS: 4000
  volumeThroughput: 250
  volumeEncrypted: true
  volumeKmsKeyID: alias/nodes
  additionalVolumes:
  - {volumeName: /dev/xvdb, volumeSize: 20, volumeType: gp2}
  instanceName: worker
  instancePrefix: shop
  disableIMDSv1: false
  ebsOptimized: true
  enableDetailedMonitoring: true
  placement: {groupName: rack}
  privateNetworking: true
  subnets: [subnet-03, subnet-04]
  securityGroups: {attachIDs: [sg-0a], withShared: false}
  ssh:
    publicKeyName: ops
    sourceSecurityGroupIds: [sg-0b]
    sourceCidrs: [10.0.0.0/8]
  targetGroupARNs: ["arn:aws:elasticloadbalancing:eu-west-1:123456789012:targetgroup/web/1"]
  classicLoadBalancerNames: [web]
  maxPodsPerNode: 50
  clusterDNS: 169.254.20.10
  preBootstrapCommands: ["echo 'größer <&>'", "true"]
  overrideBootstrapCommand: "#!/bin/bash\n/etc/eks/bootstrap.sh shop\n"
  kubeletExtraConfig: {kubeReserved: {cpu: 300m}, maxOpenFiles: 1000, memoryThrottlingFactor: 0.8, protectKernelDefaults: true}
  iam:
    instanceRoleName: workers
    instanceRolePermissionsBoundary: arn:aws:iam::123456789012:policy/boundary
    attachPolicyARNs: ["arn:aws:iam::123456789012:policy/nodes"]
    attachPolicy: {Version: "2012-10-17", Statement: [{Effect: Allow, Action: ["s3:GetObject"], Resource: "*"}]}
    withAddonPolicies: {imageBuilder: true, autoScaler: true, externalDNS: true, certManager: true, ebs: true, efs: true, xRay: true, cloudWatch: true}
  tags: {team: größer, cost: "007"}
  propagateASGTags: true
  asgMetricsCollection:
  - {granularity: 1Minute, metrics: [GroupMinSize]}
  maxInstanceLifetime: 86400
- name: single
  instanceType: c5.large
  amiFamily: Bottlerocket
  bottlerocket: {enableAdminContainer: true, settings: {motd: hello}}
  disablePodIMDS: true
  availabilityZones: [eu-west-1a]
  securityGroups: {withLocal: false}
  ssh: {publicKeyPath: /keys/id.pub}
  iam:
    instanceRoleARN: arn:aws:iam::123456789012:role/nodes
    instanceProfileARN: arn:aws:iam::123456789012:instance-profile/nodes
managedNodeGroups:
- name: managed-plain
- name: selected
  instanceSelector: {vCPUs: 2, memory: 4GiB, gpus: 0, neuronDevices: 0, cpuArchitecture: arm64, allow: "^m", deny: "^m6"}
  spot: true
  ssh: {publicKey: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g test}
  releaseVersion: 1.34.1-20260110
  updateConfig: {maxUnavailable: 2}
  nodeRepairConfig: {enabled: true}
- name: custom
  instanceTypes: [m5.large, m5a.large]
  amiFamily: AmazonLinux2023
  ami: ami-0123456789abcdef0
- name: templated
  launchTemplate: {id: lt-0123456789abcdef0, version: "3"}
