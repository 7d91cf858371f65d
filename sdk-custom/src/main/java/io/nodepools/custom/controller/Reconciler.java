package io.nodepools.custom.controller;

import io.nodepools.NodepoolException;
import io.nodepools.internal.Text;
import java.time.Duration;
import java.util.Optional;

/** Brings objects of one kind to what they ask for. */
interface Reconciler {
  /** Does what is left to do, and returns when to look again; nothing if only a change matters. */
  Optional<Duration> reconcile(Subject subject);

  /** Records on the object why a pass failed. The pass is repeated later. */
  default void failed(Subject subject, NodepoolException failure) {
    subject.ready(false, Subject.word(failure.code()), Text.messageOf(failure)).publish();
  }
}
