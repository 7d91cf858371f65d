package io.nodepools.internal;

import io.nodepools.ClusterNode;
import io.nodepools.spi.NodeEdit;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What a maintenance campaign writes on nodes, as annotations. They are a stored format. */
public final class CampaignMarks {
  private static final String PREFIX = "maintenance.nodepools.io/";

  /** The campaigns that have finished with the node, oldest first and separated by commas. */
  private static final String DONE = PREFIX + "done";

  /** The campaign that has the node, from before its drain until it is back. */
  private static final String CURRENT = PREFIX + "campaign";

  /** The cordon is the campaign's. */
  private static final String CORDONED = PREFIX + "cordoned";

  /** Says that the action has returned. The value is the boot id from before it. */
  private static final String ACTED = PREFIX + "acted-on-boot";

  private static final int MOST_REMEMBERED = 20;

  private CampaignMarks() {}

  public static boolean isUnfinishedMark(String key) {
    return key.startsWith(PREFIX) && !key.equals(DONE);
  }

  public static boolean isDone(ClusterNode node, String campaign) {
    return done(node).contains(campaign);
  }

  public static Optional<String> current(ClusterNode node) {
    return Optional.ofNullable(node.annotations().get(CURRENT));
  }

  /** The warning for a node whose cordon only its campaign will lift. */
  public static Optional<String> leftToCampaign(ClusterNode node) {
    return current(node)
        .map(
            name ->
                "node %s is left to campaign %s; UncordonScope.ALL takes it back"
                    .formatted(node.name(), name));
  }

  public static Optional<String> actedOnBoot(ClusterNode node) {
    return Optional.ofNullable(node.annotations().get(ACTED));
  }

  public static boolean holdsCordon(ClusterNode node) {
    return node.cordoned() && node.annotations().containsKey(CORDONED);
  }

  public static NodeEdit taking(String campaign) {
    return NodeEdit.builder().putAnnotation(CURRENT, campaign).addRemovedAnnotation(ACTED).build();
  }

  /** Makes the node's cordon the campaign's. */
  static NodeEdit.Builder holdingCordon(NodeEdit.Builder edit) {
    return edit.putAnnotation(CORDONED, "true");
  }

  public static NodeEdit acted(String bootId) {
    return NodeEdit.builder().putAnnotation(ACTED, bootId).build();
  }

  /** Lets go of the node, and lifts the campaign's cordon unless a plain drain relies on it too. */
  public static NodeEdit releasing(ClusterNode node, Optional<String> finished) {
    NodeEdit.Builder edit = unmarking(NodeEdit.builder());
    if (holdsCordon(node) && !NodeMarks.isCordonedByUs(node)) {
      edit.cordoned(false);
    }
    finished
        .filter(campaign -> !isDone(node, campaign))
        .ifPresent(
            campaign -> {
              List<String> all = new ArrayList<>(done(node));
              all.add(campaign);
              edit.putAnnotation(
                  DONE,
                  String.join(
                      ",", all.subList(Math.max(0, all.size() - MOST_REMEMBERED), all.size())));
            });
    return edit.build();
  }

  static NodeEdit.Builder unmarking(NodeEdit.Builder edit) {
    return edit.addRemovedAnnotation(CURRENT)
        .addRemovedAnnotation(CORDONED)
        .addRemovedAnnotation(ACTED);
  }

  private static List<String> done(ClusterNode node) {
    return Stream.ofNullable(node.annotations().get(DONE))
        .flatMap(list -> Stream.of(list.split(",")))
        .map(String::strip)
        .toList();
  }
}
