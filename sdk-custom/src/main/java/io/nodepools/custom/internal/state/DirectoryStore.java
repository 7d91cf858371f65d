package io.nodepools.custom.internal.state;

import com.google.gson.GsonBuilder;
import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Json;
import io.nodepools.internal.Threads;
import io.nodepools.internal.files.PrivateFiles;
import io.nodepools.spi.Call;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;

/** State in one file, locked by the operating system, so that a dead caller holds no lock. */
public final class DirectoryStore implements StateStore {
  private static final Duration RIVAL_POLL = Duration.ofMillis(250);

  private final Path directory;
  private final Path file;
  private final String cluster;
  private final String holder;

  public DirectoryStore(Path parent, String cluster, String holder) {
    this.directory = parent.toAbsolutePath().resolve(cluster);
    this.file = directory.resolve("state.json");
    this.cluster = cluster;
    this.holder = holder;
  }

  @Override
  public String location() {
    return directory.normalize().toString();
  }

  @Override
  public Optional<ClusterState> load(Call call) {
    try {
      String text = Files.readString(file);
      return Optional.of(
          StateJson.read(file.toString(), () -> Json.parseObject("the state", text)));
    } catch (NoSuchFileException e) {
      return Optional.empty();
    } catch (IOException e) {
      throw failure("read", e);
    }
  }

  @Override
  public void save(Call call, ClusterState state) {
    Path draft = directory.resolve("state.json.new");
    String text =
        new GsonBuilder()
            .setPrettyPrinting()
            .serializeNulls()
            .disableHtmlEscaping()
            .create()
            .toJson(StateJson.write(state));
    try {
      PrivateFiles.createDirectories(directory);
      Files.deleteIfExists(draft);
      PrivateFiles.write(draft, text + "\n");
      flush(draft);
      Files.move(draft, file, StandardCopyOption.ATOMIC_MOVE);
      call.wrote();
      flush(directory);
    } catch (IOException e) {
      throw failure("write", e);
    }
  }

  @Override
  public void delete(Call call) {
    try {
      Files.deleteIfExists(directory.resolve("state.json.new"));
      Files.deleteIfExists(file);
      call.wrote();
    } catch (IOException e) {
      throw failure("delete", e);
    }
  }

  /**
   * Closing any channel to a file drops the whole process's lock on it. Threads therefore first
   * compete for another file, whose lock only the JVM enforces, and the losers never open this one.
   */
  @Override
  public void locked(Call call, String purpose, Runnable work) {
    Instant began = call.now();
    try {
      PrivateFiles.createDirectories(directory);
      try (FileChannel threads = open("threads.lock")) {
        acquire(call, began, threads, true);
        try (FileChannel processes = open("processes.lock")) {
          acquire(call, began, processes, false);
          Files.writeString(
              directory.resolve("holder.txt"), holder + " holds its lock to " + purpose);
          work.run();
        }
      }
    } catch (IOException e) {
      throw failure("lock", e);
    }
  }

  private void acquire(Call call, Instant began, FileChannel file, boolean shared) {
    Duration left = call.options().lockWait().minus(Duration.between(began, call.now()));
    call.poll(left, RIVAL_POLL, () -> rival(file, shared))
        .ifPresent(
            busy -> {
              throw new NodepoolException(Code.BUSY, busy);
            });
  }

  /** Says who holds the lock, or nothing once it is ours. */
  private Optional<String> rival(FileChannel file, boolean shared) {
    Path note = directory.resolve("holder.txt");
    try {
      if (tryLock(file, shared)) {
        return Optional.empty();
      }
      // The holder writes its note only after it has the lock.
      String holding = Files.exists(note) ? Files.readString(note) : "";
      return Optional.of(
          "Cluster "
              + cluster
              + " is busy: "
              + (holding.isEmpty() ? "another caller holds its lock" : holding));
    } catch (IOException e) {
      throw failure("lock", e);
    }
  }

  private static boolean tryLock(FileChannel file, boolean shared) throws IOException {
    try {
      return file.tryLock(0, Long.MAX_VALUE, shared) != null;
    } catch (OverlappingFileLockException e) {
      return false;
    }
  }

  private FileChannel open(String name) throws IOException {
    return FileChannel.open(
        directory.resolve(name),
        StandardOpenOption.CREATE,
        StandardOpenOption.READ,
        StandardOpenOption.WRITE);
  }

  private static void flush(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path, StandardOpenOption.READ)) {
      channel.force(true);
    }
  }

  private NodepoolException failure(String verb, IOException cause) {
    return Thread.currentThread().isInterrupted()
        ? Threads.interrupted()
        : new NodepoolException(
            Code.CONFIGURATION,
            "Cannot " + verb + " the state in " + directory + ": " + cause,
            cause);
  }
}
