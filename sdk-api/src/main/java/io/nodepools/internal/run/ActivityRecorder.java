package io.nodepools.internal.run;

import io.nodepools.Activity;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Subscription;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.Lease;
import io.nodepools.spi.Call;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one call's entry in an {@link ActivityStore} up to date, and hears there of a request to
 * stop. It runs under the pool's lock. No change fails because its record cannot be written.
 */
public final class ActivityRecorder {
  private static final Logger LOG = LoggerFactory.getLogger(ActivityRecorder.class);
  private static final Duration PERIOD = Duration.ofSeconds(2);
  private static final Duration REQUEST_LIMIT = Duration.ofSeconds(5);
  private static final int TRIES = 5;
  private static final int MOST_CHARACTERS = 1000;

  private final ActivityStore store;
  private final RunningCall call;
  private final String subject;
  private final Activity atStart;
  private final Lease claim;

  private Optional<Lease> latest = Optional.empty();

  /** What {@code latest} says, kept so that a tick need not parse it. */
  private Optional<ActivityStore.Content> recorded = Optional.empty();

  private List<ActivityStore.Entry> unfinished = List.of();
  private boolean stopRequested;

  /** Set once the Lease is another call's or has been deleted, or may not be written. */
  private boolean lost;

  /** {@code subject} says what the change is about, as in {@link ActivityStore.Entry}. */
  public ActivityRecorder(ActivityStore store, RunningCall call, String title, String subject) {
    this.store = store;
    this.call = call;
    this.subject = subject;
    this.atStart =
        Activity.builder(shortened(title), Activity.State.RUNNING)
            .holder(store.options().holder())
            .since(call.now())
            .build();
    this.claim = LeaseLock.claim(store.options(), store.name(), atStart.change(), call.now());
  }

  /**
   * Runs the change. Its success settles the unfinished changes whose subjects {@code settles}
   * accepts.
   */
  public void record(Predicate<String> settles, Runnable change) {
    call.progress()
        .changing(
            store.pool(),
            store.options().holder(),
            () -> {
              if (store.options().recordActivity() && store.port().hasAccess()) {
                recordAround(settles, change);
              } else {
                change.run();
              }
            });
  }

  private void recordAround(Predicate<String> settles, Runnable change) {
    long writes = call.writes();
    quietly(this::publish);
    Subscription ticker =
        call.time()
            .every("activity", Collections.min(List.of(PERIOD, renewalPeriod())), this::tick);
    try (ticker) {
      call.batches().stoppedBy(this::isStopRequested, change);
    } catch (NodepoolException e) {
      Activity.State state =
          e.code() == Code.STOPPED ? Activity.State.STOPPED : Activity.State.FAILED;
      String why = e.reason() + (e.blockers().isEmpty() ? "" : ": " + Text.some(e.blockers()));
      endEarly(writes, state, why);
      throw e;
    } catch (RuntimeException e) {
      endEarly(writes, Activity.State.FAILED, e.getClass().getName());
      throw e;
    }
    end(earlier -> earlier.stream().filter(entry -> !settles.test(entry.subject())).toList());
    if (hasHeardStop()) {
      call.batches().keepStopRequest();
    }
  }

  private void endEarly(long writesBefore, Activity.State state, String why) {
    boolean changed =
        call.writes() > writesBefore || call.effect() == NodepoolException.Effect.UNKNOWN;
    ActivityStore.Entry entry = entry(state, Optional.of(why));
    end(earlier -> changed ? ActivityStore.with(earlier, entry) : earlier);
  }

  private void end(UnaryOperator<List<ActivityStore.Entry>> left) {
    try {
      call.cleaningUp(
          call.remaining().isZero() ? Duration.ofSeconds(1) : REQUEST_LIMIT,
          () ->
              update(
                  call.unguarded(),
                  () -> ActivityStore.Content.of(Optional.empty(), true, left.apply(unfinished))));
    } catch (NodepoolException e) {
      LOG.debug("Could not record the end of the change to pool {}", store.pool(), e);
    }
  }

  private boolean isStopRequested() {
    // A batch takes down more than a late answer does, so this read is retried.
    call.retrying(
        () -> {
          try {
            refresh(call.unguarded());
          } catch (NodepoolException e) {
            if (!RunningCall.isRefusal(e)) {
              throw e;
            }
          }
        });
    return hasHeardStop();
  }

  private synchronized boolean hasHeardStop() {
    return stopRequested;
  }

  private synchronized void tick() {
    boolean due =
        latest
            .filter(lease -> call.now().isBefore(lease.renewedAt().plus(renewalPeriod())))
            .isEmpty();
    try {
      if (due || !recorded.equals(Optional.of(running()))) {
        quietly(this::publish);
      }
    } catch (NodepoolException e) {
      lost = true;
    }
  }

  private void publish(Call through) {
    update(through, this::running);
  }

  /** Lets only the refusal of a later release's record out. */
  private void quietly(Consumer<Call> requests) {
    try {
      requests.accept(
          RunningCall.limitedTo(
              call.time(),
              Collections.min(List.of(REQUEST_LIMIT, call.remaining().plusMillis(1)))));
    } catch (NodepoolException e) {
      if (e.code() == Code.UNSUPPORTED) {
        throw e;
      }
      LOG.debug("Could not record the change to pool {}", store.pool(), e);
    }
  }

  private synchronized void update(Call through, Supplier<ActivityStore.Content> wanted) {
    for (int tries = 0; !lost && tries < TRIES; tries++) {
      ActivityStore.Content content = wanted.get();
      if (content.running().isEmpty() && content.unfinished().isEmpty()) {
        if (latest.isPresent() && store.port().deleteLease(through, latest.get())) {
          return;
        }
      } else if (write(through, content)) {
        return;
      }
      refresh(through);
      if (latest.isEmpty() && content.running().isEmpty()) {
        return;
      }
    }
  }

  private boolean write(Call through, ActivityStore.Content content) {
    Lease next =
        claim.toBuilder().version(latest.flatMap(Lease::version)).renewedAt(call.now()).build();
    try {
      Optional<Lease> written = store.write(through, next, content);
      if (written.isPresent()) {
        latest = written;
        recorded = Optional.of(content);
      }
      return written.isPresent();
    } catch (NodepoolException e) {
      lost |= RunningCall.isRefusal(e);
      throw e;
    }
  }

  private synchronized void refresh(Call through) {
    if (lost) {
      return;
    }
    Optional<Lease> stored = store.read(through);
    ActivityStore.Content content = store.content(stored);
    if (isOurs(stored)) {
      stopRequested |=
          content
              .running()
              .filter(entry -> entry.activity().state() == Activity.State.STOPPING)
              .isPresent();
    } else if (isOurs(latest)) {
      lost = true;
    } else {
      unfinished = content.abandoned();
    }
    latest = stored;
    recorded = Optional.of(content);
  }

  private boolean isOurs(Optional<Lease> lease) {
    return lease.filter(found -> found.holder().equals(claim.holder())).isPresent();
  }

  private ActivityStore.Content running() {
    Activity.State state = stopRequested ? Activity.State.STOPPING : Activity.State.RUNNING;
    return ActivityStore.Content.of(
        Optional.of(entry(state, call.progress().waitingFor())),
        call.batches().isStoppable(),
        unfinished);
  }

  private ActivityStore.Entry entry(Activity.State state, Optional<String> waitingFor) {
    Batches.Count count = call.batches().count();
    return new ActivityStore.Entry(
        subject,
        atStart.toBuilder()
            .state(state)
            .nodesDone(count.done())
            .nodesTotal(count.total())
            .step(call.progress().step().map(ActivityRecorder::shortened))
            .waitingFor(waitingFor.map(ActivityRecorder::shortened))
            .build());
  }

  private Duration renewalPeriod() {
    return claim.duration().dividedBy(6);
  }

  private static String shortened(String text) {
    return text.length() <= MOST_CHARACTERS ? text : text.substring(0, MOST_CHARACTERS) + "...";
  }
}
