package io.nodepools.aws.kops;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.internal.Text;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * What a folder of the store holds. A file that cannot be read hides no other.
 *
 * @param <T> a cluster or an instance group
 */
public final class Listing<T extends KopsResource> {
  private final List<T> items;
  private final Map<String, String> unreadable;

  Listing(List<T> items, Map<String, String> unreadable) {
    this.items = List.copyOf(items);
    this.unreadable = Collections.unmodifiableMap(new TreeMap<>(unreadable));
  }

  /** What could be read, ordered by name. */
  public List<T> items() {
    return items;
  }

  /** For each name that could not be read, a message with the file and the cause. */
  public Map<String, String> unreadable() {
    return unreadable;
  }

  /** Returns the items, or throws a {@link NodepoolException} that names the unreadable files. */
  public List<T> requireAll() {
    if (!unreadable.isEmpty()) {
      throw new NodepoolException(
          Code.CONFIGURATION,
          "The store holds what cannot be read: " + Text.some(unreadable.values()));
    }
    return items;
  }

  @Override
  public String toString() {
    return items + (unreadable.isEmpty() ? "" : ", unreadable " + unreadable.keySet());
  }
}
