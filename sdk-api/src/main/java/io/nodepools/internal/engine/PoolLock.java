package io.nodepools.internal.engine;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.RunOptions;
import io.nodepools.internal.Text;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.internal.port.Lease;
import io.nodepools.internal.port.Subscription;
import io.nodepools.internal.port.Timekeeper;
import io.nodepools.spi.Call;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A Lease that keeps two callers off one pool or cluster. It is renewed in the background and
 * deleted at the end. A holder that has not renewed for half the expiry proves that it still holds
 * the Lease before it takes another step.
 */
final class PoolLock {
  private static final Logger LOG = LoggerFactory.getLogger(PoolLock.class);
  private static final Pattern PLAIN_NAME =
      Pattern.compile("[a-z0-9][-a-z0-9]{0,61}[a-z0-9]|[a-z0-9]");
  private static final Duration RIVAL_POLL = Duration.ofMillis(250);
  private static final Duration RELEASE_LIMIT = Duration.ofSeconds(2);

  private final ClusterPort port;
  private final Timekeeper time;
  private final String subject;
  private final Lease claim;
  private @Nullable Lease held;
  private volatile long renewedAt;
  private volatile boolean lost;
  private volatile boolean mayHold;

  PoolLock(
      ClusterPort port,
      LockOptions options,
      String backend,
      String kind,
      String name,
      String purpose) {
    this.port = port;
    this.time = port.time();
    this.subject = kind + " " + name;
    this.claim =
        Lease.builder()
            .namespace(options.namespace())
            .name(leaseName(backend, name))
            // Unique to the call, so that two threads of one process are rivals too.
            .holder(options.holder() + " #" + UUID.randomUUID().toString().substring(0, 8))
            .purpose(purpose)
            .renewedAt(time.now())
            .duration(Duration.ofSeconds(options.expiry().toSeconds()))
            .build();
  }

  /** Runs the work under the lock. After an {@link Error} the lock is left to expire. */
  void hold(Run run, Runnable work) {
    try {
      acquire(run);

      Subscription renewal = time.every("lock", claim.duration().dividedBy(6), this::renewQuietly);
      try (renewal) {
        run.guarded(this::confirm, work);
      }
    } catch (RuntimeException e) {
      release();
      throw e;
    }
    release();
  }

  private void acquire(Run run) {
    long giveUpAt = run.nanos() + Run.toNanos(run.options().lockWait());
    while (true) {
      Optional<Lease> rival = run.retrying(() -> tryAcquire(run.remaining()));
      if (rival.isEmpty()) {
        return;
      }
      if (run.nanos() >= giveUpAt) {
        throw busy(rival.get());
      }
      run.pause(RIVAL_POLL);
    }
  }

  /** Returns the rival's lease, or nothing once the lock is ours. */
  private synchronized Optional<Lease> tryAcquire(Duration limit) {
    Run call = callWithin(limit);
    try {
      if (write(call, Optional.empty())) {
        return Optional.empty();
      }
      Optional<Lease> stored = port.lease(call, claim.namespace(), claim.name());
      if (stored.isPresent() && !isOurs(stored.get()) && isLive(stored.get())) {
        return stored;
      }
      if (write(call, stored.flatMap(Lease::version))) {
        return Optional.empty();
      }
      throw new NodepoolException(Code.UNAVAILABLE, "Another caller changed the lock of " + what());
    } finally {
      mayHold |= call.effect() != NodepoolException.Effect.NOTHING_CHANGED;
    }
  }

  private void confirm() {
    if (!lost && time.nanoTime() - renewedAt > claim.duration().toNanos() / 2) {
      renew();
    }
    if (lost) {
      throw new NodepoolException(
          Code.BUSY,
          "The lock of " + what() + " was taken over or deleted while this call held it");
    }
  }

  private void renewQuietly() {
    try {
      renew();
    } catch (NodepoolException e) {
      LOG.debug("Could not renew the lock of {}", what(), e);
    }
  }

  private synchronized void renew() {
    Run call = callWithin(claim.duration().dividedBy(6));
    if (lost || write(call, requireNonNull(held).version())) {
      return;
    }
    // The version is also out of date when the reply to our own last renewal was lost.
    Optional<Lease> stored = port.lease(call, claim.namespace(), claim.name()).filter(this::isOurs);
    lost = stored.isEmpty();
    if (!lost && !write(call, stored.get().version())) {
      throw new NodepoolException(Code.UNAVAILABLE, "Could not renew the lock of " + what());
    }
  }

  private boolean write(Call call, Optional<String> version) {
    long asked = time.nanoTime();
    Optional<Lease> written =
        port.putLease(call, claim.toBuilder().version(version).renewedAt(time.now()).build());
    if (written.isPresent()) {
      held = written.get();
      renewedAt = asked;
    }
    return written.isPresent();
  }

  private void release() {
    if (!mayHold) {
      return;
    }
    boolean interrupted = Thread.interrupted();
    try {
      try {
        giveBack();
      } catch (NodepoolException e) {
        // A cancel that is meant for the work may come just as that has ended.
        if (!Thread.interrupted()) {
          throw e;
        }
        interrupted = true;
        giveBack();
      }
    } catch (NodepoolException e) {
      LOG.warn("The lock of {} stays until it expires: {}", what(), e.reason());
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void giveBack() {
    Run call = callWithin(RELEASE_LIMIT);
    call.retrying(
        () ->
            port.lease(call, claim.namespace(), claim.name())
                .filter(this::isOurs)
                .ifPresent(lease -> port.deleteLease(call, lease)));
  }

  private Run callWithin(Duration limit) {
    return new Run(
        time, RunOptions.builder().timeout(limit.isZero() ? Duration.ofNanos(1) : limit).build());
  }

  private boolean isOurs(Lease lease) {
    return lease.holder().equals(claim.holder());
  }

  private boolean isLive(Lease lease) {
    return !lease.holder().isEmpty() && time.now().isBefore(expiry(lease));
  }

  private NodepoolException busy(Lease rival) {
    return new NodepoolException(
        Code.BUSY,
        "%s is busy: %s holds its lock to %s. If that caller is dead, the lock (Lease %s/%s) expires in %s"
            .formatted(
                subject,
                rival.holder(),
                rival.purpose(),
                rival.namespace(),
                rival.name(),
                Text.duration(Duration.between(time.now(), expiry(rival)))));
  }

  private String what() {
    return subject.substring(0, 1).toLowerCase(Locale.ROOT) + subject.substring(1);
  }

  private static Instant expiry(Lease lease) {
    return lease.renewedAt().plus(lease.duration());
  }

  /** Some backends allow names that a Lease cannot have; those are hashed. */
  static String leaseName(String backend, String pool) {
    boolean plain = PLAIN_NAME.matcher(pool).matches();
    return "nodepools."
        + backend
        + "."
        + (plain ? pool : "hash." + UUID.nameUUIDFromBytes(pool.getBytes(UTF_8)));
  }
}
