package io.nodepools.aws.eks;

class SelfManagedContractIT extends EksContract {
  @Override
  protected EksSpec spec() {
    return EksSpec.selfManaged().kubernetesVersion("1.33").build();
  }

  @Override
  protected EksSpec otherSpec() {
    return spec().toBuilder().addInstanceType("c5.xlarge").build();
  }
}
