package io.nodepools.aws.eks.internal.create;

import com.google.gson.JsonObject;
import io.nodepools.internal.Json;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import software.amazon.awssdk.core.SdkPojo;
import software.amazon.awssdk.core.util.SdkAutoConstructList;
import software.amazon.awssdk.services.ec2.model.RequestLaunchTemplateData;

/** CloudFormation names a launch template's properties as the EC2 API does. */
final class TemplateProperties {
  private TemplateProperties() {}

  static JsonObject of(RequestLaunchTemplateData data) {
    return Json.at(Json.object("data", properties(data)), "data");
  }

  private static Object properties(Object value) {
    if (value instanceof List<?> items) {
      return items.stream().map(TemplateProperties::properties).toList();
    }
    if (!(value instanceof SdkPojo structure)) {
      return value;
    }
    Map<String, Object> fields = new LinkedHashMap<>();
    structure
        .sdkFields()
        .forEach(
            field ->
                Optional.<Object>ofNullable(field.getValueOrDefault(structure))
                    .filter(set -> !(set instanceof SdkAutoConstructList))
                    .ifPresent(set -> fields.put(field.memberName(), properties(set))));
    return fields;
  }
}
