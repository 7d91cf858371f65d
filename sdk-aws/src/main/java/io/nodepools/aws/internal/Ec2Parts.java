package io.nodepools.aws.internal;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.toMap;

import java.util.List;
import java.util.Map;
import software.amazon.awssdk.services.ec2.model.Filter;
import software.amazon.awssdk.services.ec2.model.ResourceType;
import software.amazon.awssdk.services.ec2.model.Tag;
import software.amazon.awssdk.services.ec2.model.TagSpecification;

/** EC2's filters and tags, whose class names clash with those of every other service. */
public final class Ec2Parts {
  private Ec2Parts() {}

  public static Filter filter(String name, String... values) {
    return Filter.builder().name(name).values(values).build();
  }

  public static List<Tag> tags(Map<String, String> tags) {
    return tags.entrySet().stream()
        .map(tag -> Tag.builder().key(tag.getKey()).value(tag.getValue()).build())
        .toList();
  }

  public static TagSpecification tagging(ResourceType type, Map<String, String> tags) {
    return TagSpecification.builder().resourceType(type).tags(tags(tags)).build();
  }

  public static Map<String, String> map(List<Tag> tags) {
    return tags.stream()
        .collect(
            toMap(Tag::key, tag -> requireNonNullElse(tag.value(), ""), (first, second) -> second));
  }
}
