package io.nodepools.aws.kops.internal.store;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Text;
import io.nodepools.spi.Call;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/**
 * The files that go with a cluster. kops looks at them only after it has deleted the cloud
 * resources, and follows {@code configBase} wherever it leads, so they are checked beforehand.
 */
public final class StateRemoval {
  private static final Set<String> KNOWN_FILES =
      Set.of("config", "cluster.spec", "cluster-completed.spec", "kops-version.txt");
  private static final List<String> KNOWN_FOLDERS =
      List.of(
          "addons",
          "clusteraddons",
          "pki",
          "secrets",
          "instancegroup",
          "igconfig",
          "manifests",
          "backups");

  private final Blobs blobs;
  private final String config;
  private final List<String> others;

  private StateRemoval(Blobs blobs, String config, List<String> others) {
    this.blobs = blobs;
    this.config = config;
    this.others = others;
  }

  /** Returns the removal, or refuses it. Nothing is written. */
  public static StateRemoval check(Call call, Layout layout) {
    Blobs blobs = layout.blobs();
    String name = layout.name();
    List<String> secretFolders;
    try {
      if (!layout.requireBase().equals(name)) {
        throw refusal(
            name,
            "its configBase is "
                + blobs.locationOf(layout.requireBase())
                + ", not its own folder in the store");
      }
      secretFolders = List.of(layout.keys(), layout.secrets());
    } catch (NodepoolException e) {
      throw e.code() == Code.CONFIGURATION ? refusal(name, e.reason()) : e;
    }
    Optional<String> sharing = layout.sharing(call);
    if (sharing.isPresent()) {
      throw refusal(name, sharing.get());
    }

    Set<String> files = new TreeSet<>();
    layout.folders().forEach(folder -> files.addAll(blobs.tree(call, folder)));
    List<String> unknown =
        files.stream()
            .filter(
                key ->
                    !isKnown(name, key)
                        && secretFolders.stream()
                            .noneMatch(
                                folder -> !folder.equals(name) && Layout.isWithin(key, folder)))
            .map(blobs::locationOf)
            .toList();
    if (!unknown.isEmpty()) {
      throw refusal(
          name,
          "kops would not recognise " + Text.some(unknown) + "; move that out of the store first");
    }
    layout
        .cluster()
        .text("spec.serviceAccountIssuerDiscovery.discoveryStore")
        .flatMap(blobs::keyOf)
        .filter(folder -> !folder.isEmpty())
        .ifPresent(
            folder ->
                files.addAll(
                    List.of(
                        folder + "/openid/v1/jwks", folder + "/.well-known/openid-configuration")));
    files.remove(name + "/config");
    return new StateRemoval(blobs, name + "/config", List.copyOf(files));
  }

  /** Deletes the cluster's document last, so that a removal that is cut off can be repeated. */
  public void run(Call call) {
    call.forEach(others, key -> blobs.delete(call, key));
    blobs.delete(call, config);
  }

  private static boolean isKnown(String cluster, String key) {
    // S3's console marks a folder with an empty object.
    return key.equals(cluster + "/")
        || KNOWN_FILES.stream().anyMatch(file -> key.equals(cluster + "/" + file))
        || KNOWN_FOLDERS.stream().anyMatch(folder -> key.startsWith(cluster + "/" + folder + "/"));
  }

  private static NodepoolException refusal(String cluster, String why) {
    return new NodepoolException(Code.BLOCKED, "Cannot delete cluster " + cluster + ": " + why);
  }
}
