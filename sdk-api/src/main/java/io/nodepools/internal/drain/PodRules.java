package io.nodepools.internal.drain;

import io.nodepools.Blocker;
import io.nodepools.Blocker.Kind;
import io.nodepools.ClusterNode;
import io.nodepools.DrainOptions;
import io.nodepools.internal.LabelSelector;
import io.nodepools.internal.NodeMarks;
import io.nodepools.internal.NodeMarks.Purpose;
import io.nodepools.internal.port.Budget;
import io.nodepools.internal.port.ClusterPod;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Supplier;

/** Decides what a drain does with each pod. Plans and drains share these rules. */
final class PodRules {
  enum Treatment {
    LEAVE,
    /** It has already been told to stop. */
    AWAIT,
    /** It has to go, unless {@link #objection} has one. */
    EVICT
  }

  private static final String UNREACHABLE = "node.kubernetes.io/unreachable";

  private final DrainOptions options;
  private final Volumes volumes;
  private final Supplier<Optional<ClusterPod>> callerPod;
  private final Purpose purpose;
  private final LabelSelector selector;

  PodRules(
      DrainOptions options,
      Purpose purpose,
      Volumes volumes,
      Supplier<Optional<ClusterPod>> callerPod) {
    this.volumes = volumes;
    this.callerPod = callerPod;
    this.options = options;
    this.purpose = purpose;
    this.selector = LabelSelector.parse("podSelector", options.podSelector().orElse(""));
  }

  static Blocker blocker(Kind kind, ClusterPod pod, String reason, List<Budget> budgets) {
    return Blocker.builder(kind, reason)
        .node(pod.node())
        .pod(pod.id())
        .budgets(budgets.stream().map(Budget::id).toList())
        .build();
  }

  DrainOptions options() {
    return options;
  }

  Purpose purpose() {
    return purpose;
  }

  Volumes volumes() {
    return volumes;
  }

  /** The pod that this process runs in, which goes last. */
  Optional<ClusterPod> callerPod() {
    return callerPod.get();
  }

  /** Whether the options make an eviction depend on the pod's volumes. */
  boolean needsVolumes() {
    return options.keepLocalData() || options.requireRoom() || options.startReplacementsFirst();
  }

  boolean pacesWorkloads() {
    return options.startReplacementsFirst() || options.onePodAtATime();
  }

  /** Whether the pod serves, and so goes only when its workload can spare it. */
  boolean isPaced(ClusterPod pod) {
    return pacesWorkloads() && pod.ready() && WorkloadReader.isReplaced(pod) && !pod.isOf("Job");
  }

  boolean awaitsJob(ClusterPod pod) {
    return options.waitForJobs() && pod.isLive() && pod.isOf("Job");
  }

  /** Says why the pod is left to finish by itself. */
  Optional<String> reasonToAwait(ClusterPod pod) {
    if (awaitsJob(pod)) {
      return Optional.of("its Job is still running; see waitForJobs");
    }
    return options.waitForDoNotDisrupt() && pod.isLive() && pod.doNotDisrupt()
        ? Optional.of("it is annotated " + NodeMarks.DO_NOT_DISRUPT + "; see waitForDoNotDisrupt")
        : Optional.empty();
  }

  boolean waitsOnBlockingBudgets() {
    return options.waitOnBlockingBudgets().orElse(purpose == Purpose.DRAIN);
  }

  Treatment treatment(ClusterPod pod, ClusterNode node, Instant now) {
    if (pod.mirror()
        || hasHint(pod, "ignore")
        || (pod.isOf("DaemonSet") && options.ignoreDaemonSets())
        || !selector.matches(pod.labels())) {
      return Treatment.LEAVE;
    }
    if (pod.deletionDeadline().isEmpty()) {
      return Treatment.EVICT;
    }
    Instant deadline = pod.deletionDeadline().get();
    // A dead kubelet never confirms that the pod stopped, and ending its machine is the cure.
    // One that is unready and still reports may yet stop the pod in its own time.
    boolean beyondHelp =
        purpose.endsMachines()
            && !node.ready()
            && (!now.isBefore(deadline)
                || node.taints().stream().anyMatch(taint -> taint.key().equals(UNREACHABLE)));
    boolean skipped =
        options
            .skipTerminatingAfter()
            .filter(after -> Duration.between(deadline, now).compareTo(after) >= 0)
            .isPresent();
    return beyondHelp || skipped ? Treatment.LEAVE : Treatment.AWAIT;
  }

  /** Says why a pod that has to go must not be evicted under these options. */
  Optional<Blocker> objection(ClusterPod pod) {
    if (pod.phase() == ClusterPod.Phase.FINISHED) {
      return Optional.empty();
    }
    if (hasHint(pod, "never")) {
      return object(
          Kind.PROTECTED_POD,
          pod,
          "it is annotated pod.alpha.kubernetes.io/drain=never; remove that to let it go");
    }
    if (pod.isOf("DaemonSet")) {
      return object(
          Kind.DAEMON_SET_POD, pod, "it belongs to a DaemonSet, and ignoreDaemonSets is off");
    }
    if (pod.controller().isEmpty() && !options.evictUnmanagedPods()) {
      return object(
          Kind.UNMANAGED_POD,
          pod,
          "no controller would recreate it; allow that with evictUnmanagedPods");
    }
    if (pod.emptyDir() == ClusterPod.EmptyDir.DISK && !options.deleteEmptyDirData()) {
      return object(
          Kind.EMPTY_DIR,
          pod,
          "its emptyDir data would be lost; allow that with deleteEmptyDirData");
    }
    if (pod.emptyDir() == ClusterPod.EmptyDir.MEMORY
        && !options.deleteEmptyDirData()
        && !options.deleteMemoryEmptyDirData()) {
      return object(
          Kind.EMPTY_DIR,
          pod,
          "its emptyDir data in memory would be lost; allow that with deleteMemoryEmptyDirData or"
              + " deleteEmptyDirData");
    }
    if (options.keepLocalData() && volumes.holdLocalData(pod)) {
      return object(
          Kind.LOCAL_DATA,
          pod,
          "its data is on this node's own disks, in " + pod.claims() + "; see keepLocalData");
    }
    return Optional.empty();
  }

  /** Does the same beforehand, when a pod that is left to finish needs no eviction. */
  Optional<Blocker> foreseenObjection(ClusterPod pod) {
    return objection(pod)
        .filter(found -> found.kind() == Kind.LOCAL_DATA || reasonToAwait(pod).isEmpty());
  }

  /** The grace period to ask for; nothing leaves the pod's own in force. */
  OptionalLong graceSeconds(ClusterPod pod) {
    long cap = options.maxGracePeriod().map(Duration::toSeconds).orElse(Long.MAX_VALUE);
    return cap < pod.graceSeconds() ? OptionalLong.of(cap) : OptionalLong.empty();
  }

  private static Optional<Blocker> object(Kind kind, ClusterPod pod, String reason) {
    return Optional.of(blocker(kind, pod, reason, List.of()));
  }

  private static boolean hasHint(ClusterPod pod, String hint) {
    return pod.drainHint().filter(hint::equals).isPresent();
  }
}
