package io.nodepools.custom.controller;

import io.nodepools.kube.internal.Resource;

/** The kinds of object that the controller serves. */
enum Kind {
  CLUSTER("CustomCluster"),
  MACHINE("CustomMachine"),
  ATTACHED("AttachedCluster");

  static final String GROUP = "kubespray.nodepools.io";
  static final String API_VERSION = GROUP + "/v1";

  private final String spelling;

  Kind(String spelling) {
    this.spelling = spelling;
  }

  Resource collection() {
    return Resource.ofKind(API_VERSION, spelling);
  }

  @Override
  public String toString() {
    return spelling;
  }
}
