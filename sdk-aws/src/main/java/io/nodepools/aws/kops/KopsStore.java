package io.nodepools.aws.kops;

import static java.util.Objects.requireNonNull;

import io.nodepools.NodepoolException;
import io.nodepools.Result;
import io.nodepools.RunOptions;
import io.nodepools.aws.AwsConnection;
import io.nodepools.aws.kops.internal.KopsValidation;
import io.nodepools.aws.kops.internal.Tree;
import io.nodepools.aws.kops.internal.store.Blobs;
import io.nodepools.aws.kops.internal.store.Documents;
import io.nodepools.aws.kops.internal.store.Documents.Address;
import io.nodepools.aws.kops.internal.store.FileBlobs;
import io.nodepools.aws.kops.internal.store.Layout;
import io.nodepools.aws.kops.internal.store.S3Blobs;
import io.nodepools.aws.kops.internal.store.Secrets;
import io.nodepools.aws.kops.internal.store.StateRemoval;
import io.nodepools.aws.kops.internal.store.StoredCluster;
import io.nodepools.internal.Checks;
import io.nodepools.internal.ModuleVersions;
import io.nodepools.spi.Call;
import io.nodepools.spi.Calls;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A kops state store, in kops's own layout, so that the kops program can work on it too. Nothing
 * here touches a cloud or a running cluster: {@link ClusterUpdater} applies what is stored.
 *
 * <pre>{@code
 * try (KopsStore store = KopsStore.builder(URI.create("s3://example-state")).aws(aws).build()) {
 *   KopsCluster stored = store.getCluster("prod.example.com");
 *   store.updateCluster(stored.toBuilder().kubernetesVersion("1.34.3").build());
 * }
 * }</pre>
 *
 * <p>Each write is checked first, replaces one file at once, and fails as a conflict if the file
 * changed meanwhile. Writing what is already stored changes nothing. kops itself writes without a
 * condition. Failures are {@link NodepoolException}s. This class is safe for use by several
 * threads.
 *
 * <p>The codes are NOT_FOUND for what the store lacks, {@code INVALID_ARGUMENT} for a document that
 * fails its checks, and {@code CONFLICT} for a name that is taken or a file that changed meanwhile.
 */
public final class KopsStore implements AutoCloseable {
  private final Calls calls = Calls.inRealTime();
  private final Blobs blobs;
  private final Documents documents;

  private KopsStore(Blobs blobs) {
    this.blobs = blobs;
    this.documents = new Documents(blobs);
  }

  /**
   * Opens {@code s3://bucket/prefix}, {@code file:///directory} or a bare path, without a request.
   * S3 is reached as kops reaches it: by {@code S3_ENDPOINT} if that is set, else by the standard
   * AWS configuration.
   */
  public static KopsStore open(URI location) {
    return builder(location).build();
  }

  /** Starts a store with further settings. */
  public static Builder builder(URI location) {
    return new Builder(requireNonNull(location, "location"));
  }

  /** Returns every cluster. */
  public Listing<KopsCluster> listClusters() {
    return listing(calls.read(documents::clusters), KopsStore::storedCluster);
  }

  /** Returns the cluster of that name, if there is one. */
  public Optional<KopsCluster> findCluster(String name) {
    return calls
        .read(call -> documents.find(call, Address.ofCluster(name)))
        .map(KopsStore::storedCluster);
  }

  /** Returns the cluster of that name. */
  public KopsCluster getCluster(String name) {
    return storedCluster(calls.read(call -> documents.get(call, Address.ofCluster(name))));
  }

  /** Stores a new cluster, and returns it as stored. A different one of that name is a conflict. */
  public KopsCluster createCluster(KopsCluster cluster) {
    return createCluster(cluster, ClusterSecrets.builder().build());
  }

  /** Stores a new cluster with its secrets, all of which are checked before anything is written. */
  public KopsCluster createCluster(KopsCluster cluster, ClusterSecrets secrets) {
    Address address = Address.ofCluster(cluster.name());
    return storedCluster(
        write(
            "create " + address,
            call -> {
              Documents.Write config = documents.create(call, address, cluster.document());
              List<Runnable> more =
                  new Secrets(call, new Layout(blobs, cluster.document())).prepare(secrets);
              Tree stored = config.commit();
              more.forEach(Runnable::run);
              return stored;
            }));
  }

  /** Replaces a cluster's document, and returns it as stored. Its secrets stay. */
  public KopsCluster updateCluster(KopsCluster cluster) {
    return storedCluster(update(Address.ofCluster(cluster.name()), cluster));
  }

  /**
   * Deletes a cluster's files and <b>leaves its cloud resources running</b>; {@link
   * ClusterUpdater#terminate} deletes both. An absent cluster is no failure. It is refused if the
   * cluster's files are not all its own and within this store, or include one that kops does not
   * know.
   */
  public Result deleteClusterState(String name) {
    Address address = Address.ofCluster(name);
    return change(
        "delete the state of " + address,
        call ->
            documents
                .find(call, address)
                .ifPresent(
                    cluster -> StateRemoval.check(call, new Layout(blobs, cluster)).run(call)));
  }

  /** Returns a cluster's instance groups, which are read several at a time. */
  public Listing<InstanceGroup> listInstanceGroups(String cluster) {
    return listing(calls.read(call -> documents.groups(call, cluster)), KopsStore::storedGroup);
  }

  /** Returns the instance group of that name, if there is one. */
  public Optional<InstanceGroup> findInstanceGroup(String cluster, String name) {
    return calls
        .read(call -> documents.find(call, Address.ofGroup(cluster, name)))
        .map(KopsStore::storedGroup);
  }

  /** Returns the instance group of that name. */
  public InstanceGroup getInstanceGroup(String cluster, String name) {
    return storedGroup(calls.read(call -> documents.get(call, Address.ofGroup(cluster, name))));
  }

  /**
   * Stores a new instance group, and returns it as stored. A different one of that name is a
   * conflict.
   */
  public InstanceGroup createInstanceGroup(String cluster, InstanceGroup group) {
    Address address = Address.ofGroup(cluster, group.name());
    return storedGroup(
        write(
            "create " + address,
            call -> {
              documents.get(call, Address.ofCluster(cluster));
              return documents.create(call, address, group.document()).commit();
            }));
  }

  /** Replaces an instance group, and returns it as stored. */
  public InstanceGroup updateInstanceGroup(String cluster, InstanceGroup group) {
    return storedGroup(update(Address.ofGroup(cluster, group.name()), group));
  }

  /**
   * Deletes an instance group's file and <b>leaves its machines running</b>; {@link KopsNodepools}
   * drains and deletes both. An absent group is no failure, and one that holds etcd is refused.
   */
  public void deleteInstanceGroup(String cluster, String name) {
    Address address = Address.ofGroup(cluster, name);
    change("delete " + address, call -> documents.deleteGroup(call, address));
  }

  /** Returns a cluster's SSH key, docker config and primary authority, whoever made them. */
  public ClusterSecrets getSecrets(String cluster) {
    return calls.read(call -> secrets(call, cluster).read());
  }

  /**
   * Stores those secrets that are given; the others stay. A new SSH key replaces the old one. A new
   * authority becomes the primary, and earlier ones stay trusted. The result warns of what running
   * machines will not learn.
   */
  public Result updateSecrets(String cluster, ClusterSecrets secrets) {
    return change(
        "update the secrets of cluster " + cluster,
        call -> secrets(call, cluster).prepare(secrets).forEach(Runnable::run));
  }

  /** Deletes the administrator's SSH key, if there is one. */
  public void deleteAdminSshKey(String cluster) {
    change(
        "delete the SSH key of cluster " + cluster, call -> secrets(call, cluster).deleteSshKeys());
  }

  /** Deletes the docker config, if there is one. */
  public void deleteDockerConfig(String cluster) {
    change(
        "delete the docker config of cluster " + cluster,
        call -> secrets(call, cluster).deleteDockerConfig());
  }

  /**
   * Creates or replaces every document of a manifest, having checked all of them first. Stored
   * instance groups that it leaves out stay.
   */
  public Result importManifest(KopsManifest manifest) {
    Address owner = Address.ofCluster(manifest.clusterNames().iterator().next());
    return change(
        "import " + owner,
        call -> {
          List<Runnable> writes = new ArrayList<>();
          Tree cluster =
              manifest
                  .cluster()
                  .map(KopsCluster::document)
                  .orElseGet(() -> documents.get(call, owner));
          if (manifest.cluster().isPresent()) {
            writes.add(documents.put(call, owner, cluster)::commit);
          }
          for (InstanceGroup group : manifest.instanceGroups()) {
            writes.add(
                documents.put(
                        call, Address.ofGroup(owner.cluster(), group.name()), group.document())
                    ::commit);
          }
          Layout layout = new Layout(blobs, cluster);
          manifest
              .adminSshKey()
              .ifPresent(
                  key ->
                      writes.addAll(
                          new Secrets(call, layout)
                              .prepare(ClusterSecrets.builder().adminSshKey(key).build())));
          if (!manifest.additionalObjects().isEmpty()) {
            writes.addAll(layout.putAdditionalObjects(call, manifest.additionalObjects()));
          }
          writes.forEach(Runnable::run);
        });
  }

  /** Returns a cluster with its groups and additional objects. An unreadable group is a failure. */
  public KopsManifest exportManifest(String cluster) {
    Tree config = getCluster(cluster).document();
    List<Tree> all = new ArrayList<>(List.of(config));
    for (InstanceGroup group : listInstanceGroups(cluster).requireAll()) {
      all.add(group.document().withEntry("metadata.labels", KopsValidation.CLUSTER_LABEL, cluster));
    }
    all.addAll(calls.read(new Layout(blobs, config)::additionalObjects));
    return new KopsManifest(all);
  }

  /** Closes the connection to S3, unless it was handed in. */
  @Override
  public void close() {
    blobs.close();
  }

  @Override
  public String toString() {
    return "KopsStore " + blobs.root();
  }

  /** One of this store's clusters, as the classes that change running clusters see it. */
  StoredCluster cluster(String name) {
    return new StoredCluster(
        blobs,
        KopsValidation.name("cluster name", name),
        KopsStore::storedGroup,
        InstanceGroup::document,
        KopsSpec.FORMAT);
  }

  private Tree update(Address address, KopsResource resource) {
    return write(
        "update " + address,
        call -> documents.update(call, address, resource.document(), resource.revision()).commit());
  }

  private Tree write(String title, Function<Call, Tree> work) {
    AtomicReference<Tree> stored = new AtomicReference<>();
    change(title, call -> stored.set(work.apply(call)));
    return requireNonNull(stored.get());
  }

  private Result change(String title, Consumer<Call> work) {
    return calls.change(title, RunOptions.defaults(), work);
  }

  private Secrets secrets(Call call, String cluster) {
    return new Secrets(call, new Layout(blobs, documents.get(call, Address.ofCluster(cluster))));
  }

  private static <T extends KopsResource> Listing<T> listing(
      Documents.Found found, Function<Tree, T> view) {
    return new Listing<>(
        found.documents().values().stream().map(view).toList(), found.unreadable());
  }

  private static KopsCluster storedCluster(Tree document) {
    return new KopsCluster(document, Optional.of(Documents.revisionOf(document)));
  }

  private static InstanceGroup storedGroup(Tree document) {
    return new InstanceGroup(document, Optional.of(Documents.revisionOf(document)));
  }

  /** Builds a {@link KopsStore}. */
  public static final class Builder {
    private final URI location;
    private Optional<AwsConnection> aws = Optional.empty();
    private Map<String, String> environment = System.getenv();

    private Builder(URI location) {
      this.location = location;
    }

    /** Reaches S3 through this connection, which stays the caller's to close. */
    public Builder aws(AwsConnection connection) {
      aws = Optional.of(connection);
      return this;
    }

    /** Looks up {@code S3_*}, {@code AWS_REGION} and {@code KOPS_STATE_S3_ACL} here instead. */
    public Builder environment(Map<String, String> variables) {
      environment = Map.copyOf(variables);
      return this;
    }

    /**
     * Returns the store, or throws {@link IllegalArgumentException} for a location that is none.
     */
    public KopsStore build() {
      ModuleVersions.check("sdk-aws", KopsStore.class);
      String scheme = Objects.requireNonNullElse(location.getScheme(), "file");
      String host = Objects.requireNonNullElse(location.getAuthority(), "");
      String path = Objects.requireNonNullElse(location.getPath(), "");
      if (host.contains("@")) {
        throw new IllegalArgumentException("The location of a store must not hold credentials");
      }
      boolean isS3 = scheme.equals("s3") && !host.isEmpty() && !path.matches("(.*/)?\\.\\.?(/.*)?");
      boolean isFile = scheme.equals("file") && host.isEmpty() && !path.isEmpty();
      Checks.that(
          (isS3 || isFile) && location.getQuery() == null && location.getFragment() == null,
          "location",
          location.toString(),
          "must look like s3://bucket/prefix or file:///directory");
      if (isS3) {
        return new KopsStore(new S3Blobs(host, path, aws, environment));
      }
      Checks.that(aws.isEmpty(), "aws", "connection", "has no use for a store in a directory");
      return new KopsStore(
          new FileBlobs(location.isAbsolute() ? Path.of(location) : Path.of(path)));
    }
  }
}
