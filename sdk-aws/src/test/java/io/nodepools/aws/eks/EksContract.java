package io.nodepools.aws.eks;

import io.nodepools.Cluster;
import io.nodepools.Nodepools;
import io.nodepools.aws.eks.standin.Account;
import io.nodepools.testkit.AutoscalerContract;
import io.nodepools.testkit.LocalControlPlaneExtension;
import io.nodepools.testkit.NodepoolContract;
import io.nodepools.testkit.Workloads;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Enrols one kind of group in the contracts. */
abstract class EksContract extends NodepoolContract<EksSpec> {
  @RegisterExtension
  static final LocalControlPlaneExtension PLANE = new LocalControlPlaneExtension();

  private static Account account;
  private static Nodepools<EksSpec> pools;

  @BeforeAll
  static void open() {
    account = new Account(PLANE.get());
    pools = EksNodepools.builder(account.eks).build();
  }

  @AfterAll
  static void close() {
    if (account != null) {
      account.close();
    }
  }

  @Override
  protected Nodepools<EksSpec> pools() {
    return pools;
  }

  @Override
  protected Cluster cluster() {
    return account.cluster;
  }

  @Override
  protected Workloads workloads() {
    return Workloads.on(account.cluster);
  }

  @Nested
  class Autoscaling extends AutoscalerContract<EksSpec> {
    Autoscaling() {
      super(EksContract.this);
    }
  }
}
