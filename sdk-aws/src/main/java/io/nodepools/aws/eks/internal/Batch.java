package io.nodepools.aws.eks.internal;

import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toSet;

import io.nodepools.Blocker;
import io.nodepools.Change;
import io.nodepools.NodepoolException;
import io.nodepools.Nodepools;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.aws.eks.EksSpec;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Text;
import io.nodepools.internal.Threads;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.stream.IntStream;

/** Changes several groups side by side. */
public final class Batch {
  private static final int AT_A_TIME = 8;

  private Batch() {}

  /** {@code width} groups are changed at a time. */
  public static Map<String, Result> apply(
      Nodepools<EksSpec> pools, List<Change<EksSpec>> changes, RunOptions options, int width) {
    List<String> names = changes.stream().map(Change::pool).toList();
    Checks.argument(
        () -> {
          Checks.between("atATime", width, 1, AT_A_TIME);
          Checks.that(
              Set.copyOf(names).size() == names.size(), "groups", names, "must each be named once");
          return names;
        });
    // What is wrong with the last group is found before the first is touched.
    for (Change<EksSpec> change : changes) {
      List<Blocker> blockers =
          pools.plan(change).blockers().stream()
              .filter(blocker -> blocker.kind() != Blocker.Kind.BUDGET)
              .toList();
      if (!blockers.isEmpty()) {
        throw new NodepoolException(NodepoolException.Code.BLOCKED, "Cannot " + change, blockers);
      }
    }
    Map<String, Result> results = new ConcurrentSkipListMap<>();
    Map<String, NodepoolException> failures = new ConcurrentSkipListMap<>();
    Queue<Change<EksSpec>> queue = new ConcurrentLinkedQueue<>(changes);
    RunOptions each = oneEventAtATime(options);
    List<Thread> workers =
        IntStream.range(0, Math.min(width, changes.size()))
            .mapToObj(
                unused ->
                    Threads.start(
                        "group",
                        () -> {
                          for (Change<EksSpec> change = queue.poll();
                              change != null;
                              change = queue.poll()) {
                            try {
                              results.put(change.pool(), pools.apply(change, each));
                            } catch (NodepoolException e) {
                              failures.put(change.pool(), e);
                            }
                          }
                        }))
            .toList();
    workers.forEach(worker -> Threads.join(worker, () -> workers.forEach(Thread::interrupt)));
    if (results.size() < changes.size()) {
      throw together(names, results, failures);
    }
    return Collections.unmodifiableMap(results);
  }

  private static RunOptions oneEventAtATime(RunOptions options) {
    Object turn = new Object();
    return options
        .listener()
        .map(
            listener ->
                options.toBuilder()
                    .listener(
                        event -> {
                          synchronized (turn) {
                            listener.onEvent(event);
                          }
                        })
                    .build())
        .orElse(options);
  }

  private static NodepoolException together(
      List<String> names, Map<String, Result> results, Map<String, NodepoolException> failures) {
    List<String> failed = names.stream().filter(name -> !results.containsKey(name)).toList();
    NodepoolException all =
        new NodepoolException(
            failures.values().stream()
                .map(NodepoolException::code)
                .findFirst()
                .orElse(NodepoolException.Code.BACKEND_FAILURE),
            failed.size()
                + " of "
                + Text.count(names.size(), "group")
                + " failed:"
                + failed.stream()
                    .map(
                        name ->
                            "\n  "
                                + name
                                + ": "
                                + Optional.ofNullable(failures.get(name))
                                    .map(NodepoolException::reason)
                                    .orElse("its thread died"))
                    .collect(joining()),
            failures.values().stream().flatMap(failure -> failure.blockers().stream()).toList());
    failures.values().forEach(all::addSuppressed);
    Set<NodepoolException.Effect> effects =
        failures.values().stream().map(NodepoolException::effect).collect(toSet());
    NodepoolException.Effect effect = NodepoolException.Effect.NOTHING_CHANGED;
    if (effects.contains(NodepoolException.Effect.PARTLY_CHANGED)
        || results.values().stream().anyMatch(Result::changed)) {
      effect = NodepoolException.Effect.PARTLY_CHANGED;
    } else if (effects.contains(NodepoolException.Effect.UNKNOWN)
        || failures.size() < failed.size()) {
      effect = NodepoolException.Effect.UNKNOWN;
    }
    return all.withEffect(
        effect,
        failures.values().stream().flatMap(failure -> failure.cordonedNodes().stream()).toList());
  }
}
