package io.nodepools.internal.engine;

import io.nodepools.Capability;
import io.nodepools.LockOptions;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.Plan;
import io.nodepools.PoolNode;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.Summary;
import io.nodepools.internal.port.ClusterPort;
import io.nodepools.spi.NodepoolDriver;
import io.nodepools.spi.Pool;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Plans and applies changes to the pools of one driver. */
public final class PoolEngine<S> {
  private final NodepoolDriver<S> driver;
  private final ClusterPort port;
  private final LockOptions lock;
  private final Admission<S> admission;

  public PoolEngine(NodepoolDriver<S> driver, ClusterPort port, LockOptions lock) {
    this.driver = driver;
    this.port = port;
    this.lock = lock;
    this.admission = new Admission<>(driver.backend());
  }

  public Set<Capability> capabilities() {
    return Set.copyOf(driver.backend().capabilities());
  }

  public List<Summary> list() {
    return Calls.read(port, driver::list).stream()
        .sorted(Comparator.comparing(Summary::name))
        .toList();
  }

  public Optional<Summary> find(String pool) {
    return read(pool).map(Pool::summary);
  }

  public Summary get(String pool) {
    return find(pool).orElseThrow(() -> notFound(pool));
  }

  public List<PoolNode> nodes(String pool) {
    return List.copyOf(read(pool).orElseThrow(() -> notFound(pool)).nodes());
  }

  public Plan plan(Request<S> request) {
    admission.check(request);
    return Calls.read(
        port,
        run -> {
          Optional<Pool<S>> pool = readToChange(run, request);
          Draft draft = new PoolPlanner<>(context(run, request), Set.of()).draft(pool);
          run.progress().warnings().forEach(draft::warn);
          Outlook.addWarnings(port, run, draft);
          return new ReviewedPlan(draft, origin(), new PlanBasis<>(request, pool, draft));
        });
  }

  public Result apply(Request<S> request, RunOptions options) {
    return apply(request, options, Set.of(), (pool, draft) -> {});
  }

  public Result apply(Plan plan, RunOptions options) {
    ReviewedPlan reviewed = ReviewedPlan.from(plan, origin());
    @SuppressWarnings("unchecked") // The origin names the backend, and so the spec type.
    PlanBasis<S> basis = (PlanBasis<S>) reviewed.subject();
    return apply(
        basis.request(),
        options,
        Set.copyOf(plan.removedNodes()),
        (pool, draft) -> {
          basis
              .foreignChange(pool, draft)
              .ifPresent(
                  why -> {
                    throw reviewed.stale(why);
                  });
          reviewed.requireCovers(draft);
        });
  }

  /** Takes the pool's lock for a change that the caller decides on from what it then reads. */
  public Result locked(Request<S> request, RunOptions options, Consumer<LockedPool<S>> change) {
    return underLock(
        request,
        options,
        run ->
            change.accept(
                new LockedPool<>(context(run, request), lock, () -> readSettled(run, request))));
  }

  /** Refuses a change that the backend cannot make, without a request. */
  public void admit(Request<S> request) {
    admission.check(request);
  }

  public NodepoolDriver<S> driver() {
    return driver;
  }

  public ClusterPort port() {
    return port;
  }

  public void close() {
    driver.close();
  }

  static NodepoolException notFound(String pool) {
    return new NodepoolException(Code.NOT_FOUND, "There is no pool named " + pool);
  }

  private Result apply(
      Request<S> request,
      RunOptions options,
      Set<String> approved,
      BiConsumer<Optional<Pool<S>>, Draft> check) {
    return underLock(request, options, run -> converge(run, request, approved, check));
  }

  private Result underLock(Request<S> request, RunOptions options, Consumer<Run> change) {
    admission.check(request);
    return Calls.change(
        port,
        options,
        request.title(),
        run -> {
          Runnable work = () -> driver.exclusively(run, request.title(), () -> change.accept(run));
          if (lock.enabled()) {
            new PoolLock(
                    port, lock, driver.backend().name(), "Pool", request.pool(), request.title())
                .hold(run, work);
          } else {
            work.run();
          }
        });
  }

  /** A passing failure is treated like a crash: read again, and do whatever is still to do. */
  private void converge(
      Run run,
      Request<S> request,
      Set<String> approved,
      BiConsumer<Optional<Pool<S>>, Draft> check) {
    PoolPlanner<S> planner = new PoolPlanner<>(context(run, request), approved);
    run.retrying(
        () -> {
          Optional<Pool<S>> pool = readSettled(run, request);
          Draft draft = planner.draft(pool);
          if (!run.isUnderWay()) {
            check.accept(pool, draft);
          }
          draft.carryOut(run);
        });
  }

  /** Choosing nodes while the backend is replacing them would drain the wrong ones. */
  private Optional<Pool<S>> readSettled(Run run, Request<S> request) {
    Optional<Pool<S>> pool = readToChange(run, request);
    if (!request.goal().needsIdleBackend() || pool.flatMap(Pool::pending).isEmpty()) {
      return pool;
    }
    run.await(
        "the backend has finished its earlier work",
        () -> driver.read(run, request.pool()).flatMap(Pool::pending));
    return readToChange(run, request);
  }

  private Optional<Pool<S>> readToChange(Run run, Request<S> request) {
    Optional<Pool<S>> found = driver.read(run, request.pool());
    found.ifPresent(
        pool -> {
          pool.checkFormat();
          Marks.checkFormat(Draft.registered(pool.nodes()));
        });
    return found;
  }

  private PoolContext<S> context(Run run, Request<S> request) {
    return new PoolContext<>(driver, port, run, request);
  }

  private Optional<Pool<S>> read(String pool) {
    admission.checkName(pool);
    return Calls.read(port, run -> driver.read(run, pool));
  }

  private String origin() {
    return "the " + driver.backend().name() + " pools of " + port.id();
  }
}
