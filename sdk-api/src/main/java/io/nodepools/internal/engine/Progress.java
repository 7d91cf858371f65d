package io.nodepools.internal.engine;

import io.nodepools.Blocker;
import io.nodepools.PoolNode;
import io.nodepools.ProgressEvent;
import io.nodepools.ProgressEvent.Kind;
import io.nodepools.ProgressListener;
import io.nodepools.Result;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.ClusterPod;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What one call has done so far: told to the listener, and kept for its result or its error. */
final class Progress {
  private static final Logger LOG = LoggerFactory.getLogger(Progress.class);

  private final Optional<ProgressListener> listener;
  private final Supplier<Duration> elapsed;
  private final SortedSet<String> cordoned =
      Collections.synchronizedSortedSet(new TreeSet<>(Text.NATURAL_ORDER));
  private final Set<String> removed = new LinkedHashSet<>();
  private final Set<String> warnings = new LinkedHashSet<>();
  private final List<String> evicted = new ArrayList<>();

  Progress(Optional<ProgressListener> listener, Supplier<Duration> elapsed) {
    this.listener = listener;
    this.elapsed = elapsed;
  }

  void tell(Kind kind, String message) {
    tell(ProgressEvent.builder(kind, message));
  }

  void tell(ProgressEvent.Builder unfinished) {
    ProgressEvent event = unfinished.elapsed(elapsed.get()).build();
    LOG.debug("{}", event);
    try {
      listener.ifPresent(to -> to.onEvent(event));
    } catch (RuntimeException e) {
      LOG.warn("The progress listener failed; the call goes on", e);
    }
  }

  void warn(String warning) {
    if (warnings.add(warning)) {
      tell(Kind.WARNING, "Warning: " + warning);
    }
  }

  void blocked(Blocker blocker) {
    ProgressEvent.Builder event =
        ProgressEvent.builder(Kind.POD_BLOCKED, "Blocked: " + blocker).blocker(blocker);
    blocker.node().ifPresent(event::node);
    blocker.pod().ifPresent(event::pod);
    tell(event);
  }

  void evicted(ClusterPod pod) {
    evicted.add(pod.id());
    tell(
        ProgressEvent.builder(Kind.POD_EVICTED, "Evicted " + pod.id() + " from " + pod.node())
            .node(pod.node())
            .pod(pod.id()));
  }

  /** May be called from any thread, as may {@link #uncordoned}. */
  void cordoned(String node) {
    cordoned.add(node);
  }

  void uncordoned(String node) {
    cordoned.remove(node);
  }

  void removed(List<PoolNode> nodes) {
    for (PoolNode node : nodes) {
      cordoned.remove(node.name());
      removed.add(node.name());
    }
  }

  List<String> warnings() {
    return List.copyOf(warnings);
  }

  List<String> cordonedNodes() {
    return List.copyOf(cordoned);
  }

  Result result(boolean changed) {
    return Result.builder()
        .changed(changed)
        .removedNodes(removed)
        .cordonedNodes(cordonedNodes())
        .evictedPods(evicted)
        .warnings(warnings)
        .build();
  }
}
