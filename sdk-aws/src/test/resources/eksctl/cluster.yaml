# Groups that use most of the format.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: shop
  region: eu-west-1
  version: 1.30
vpc:
  subnets:
    private:
      one: {id: subnet-01}
      two: {id: subnet-02}
nodeGroups:
- name: batch
  minSize: 1
  maxSize: 9
  privateNetworking: true
  subnets: [two, subnet-03]
  instanceType: mixed
  instancesDistribution:
    instanceTypes: [t3.small, t3.medium]
    maxPrice: 0.017
    onDemandPercentageAboveBaseCapacity: 50
  labels:
    agent: 007
    release: 1.10
  taints:
  - key: special
    value: true
    effect: NoSchedule
  - key: slow
    effect: PreferNoSchedule
  kubeletExtraConfig:
    memoryThrottlingFactor: 0.8
    maxParallelImagePulls: 2
  preBootstrapCommands:
  - 'echo "café: #1"'
  asgMetricsCollection:
  - granularity: 1Minute
managedNodeGroups:
- name: web
  desiredCapacity: 3
  privateNetworking: true
  instanceSelector: {vCPUs: 2, memory: 4GiB}
  volumeSize: 20
  ssh:
    allow: true
    sourceSecurityGroupIds: [sg-1]
  iam:
    withAddonPolicies: {autoScaler: true, fsx: false}
  updateConfig:
    maxUnavailablePercentage: 25
  tags:
    owner: Équipe web
