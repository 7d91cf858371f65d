package io.nodepools.custom.internal.state;

import io.nodepools.spi.Call;
import java.util.Optional;

/** Where one cluster's state is kept, and what keeps a second caller off that cluster. */
public interface StateStore {
  /** Says where it is, and tells it from any other. */
  String location();

  /** Reads the state. It needs no lock. */
  Optional<ClusterState> load(Call call);

  /** Replaces the revision before this one, all at once or not at all. */
  void save(Call call, ClusterState state);

  /** Forgets the cluster. */
  void delete(Call call);

  /** With no state stored, deletes what a {@link #delete} that was cut off has left. */
  default void deleteRemains(Call call) {}

  /** Runs the work unless another caller is running any, which is {@code BUSY}. */
  void locked(Call call, String purpose, Runnable work);
}
