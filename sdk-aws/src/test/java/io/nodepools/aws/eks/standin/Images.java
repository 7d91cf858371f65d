package io.nodepools.aws.eks.standin;

import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.AwsFront.Reply;
import io.nodepools.aws.testing.AwsFront.Request;
import io.nodepools.internal.Digests;
import io.nodepools.internal.Json;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Stands in for AWS's public SSM parameters and the images that they name, neither of which moto
 * has.
 */
public final class Images implements AwsFront.StandIn {
  record Published(String name, String minor, boolean arm, boolean byAmazon) {}

  private static final Pattern AL2023 =
      Pattern.compile(
          "eks/optimized-ami/(?<k8s>1\\.\\d+)/amazon-linux-2023/(x86_64|arm64)/(standard|nvidia|neuron)/recommended/(image_id|release_version)");
  private static final List<Pattern> PATHS =
      List.of(
          AL2023,
          Pattern.compile(
              "eks/optimized-ami/(?<k8s>1\\.(2\\d|3[012]))/amazon-linux-2(-gpu|-arm64)?/recommended/(image_id|release_version)"),
          Pattern.compile(
              "bottlerocket/aws-k8s-(?<k8s>1\\.\\d+)(-nvidia)?(-fips)?/(x86_64|arm64)/latest/image_(id|version)"),
          Pattern.compile(
              "ami-windows-latest/Windows_Server-20(19|22)-English-(Core|Full)-EKS_Optimized-(?<k8s>1\\.\\d+)/image_id"),
          Pattern.compile(
              "canonical/ubuntu/eks(-pro)?/(?:22\\.04(?=.*gp2)|24\\.04(?=.*gp3))/(?<k8s>1\\.\\d+)/stable/current/(amd64|arm64)/hvm/ebs-gp[23]/ami-id"));

  private final Map<String, Published> images = new ConcurrentHashMap<>();
  private final AtomicInteger edition = new AtomicInteger(10);

  /** From now on every family's latest image is a newer one. */
  public void publishNewer() {
    edition.incrementAndGet();
  }

  /** Returns the id of an image of the caller's own, which is named like one of AWS's. */
  public String custom(String minor) {
    return register(
        new Published(
            "amazon-eks-node-al2023-x86_64-standard-" + minor + "-v" + images.size(),
            minor,
            false,
            false));
  }

  public void withdraw(String id) {
    images.remove(id);
  }

  public String latestAl2023(String minor) {
    return value(
            "eks/optimized-ami/"
                + minor
                + "/amazon-linux-2023/x86_64/standard/recommended/image_id")
        .orElseThrow();
  }

  public String latestRelease(String amiType, String minor) {
    if (amiType.startsWith("BOTTLEROCKET")) {
      return "1." + edition + ".0-0a1b2c3d";
    }
    return amiType.startsWith("WINDOWS")
        ? minor + "-2026.01." + edition
        : minor + ".1-202601" + edition;
  }

  String minorOf(String id) {
    return images.get(id).minor();
  }

  @Override
  public Reply answer(Request request, Function<Request, Reply> next) {
    if (request.action().equals("ssm:GetParameter")) {
      String name = Json.text(Json.parseObject("request", request.text()), "Name");
      return value(name.replaceFirst("^/aws/service/", ""))
          .map(
              value ->
                  Reply.of(
                      200,
                      Json.object("Parameter", Json.object("Name", name, "Value", value))
                          .toString()))
          .orElseGet(() -> Reply.refusal(request, 400, "ParameterNotFound", ""));
    }
    if (!request.action().equals("ec2:DescribeImages")) {
      return next.apply(request);
    }
    String id = request.form().get("ImageId.1");
    Published image = images.get(id);
    return image == null
        ? Reply.refusal(
            request, 400, "InvalidAMIID.NotFound", "The image id '[" + id + "]' does not exist")
        : Reply.of(
            200,
            "<DescribeImagesResponse><imagesSet><item><imageId>%s</imageId><name>%s</name><architecture>%s</architecture><rootDeviceName>/dev/xvda</rootDeviceName>%s</item></imagesSet></DescribeImagesResponse>"
                .formatted(
                    id,
                    image.name(),
                    image.arm() ? "arm64" : "x86_64",
                    image.byAmazon() ? "<imageOwnerAlias>amazon</imageOwnerAlias>" : ""));
  }

  private Optional<String> value(String path) {
    return PATHS.stream()
        .map(form -> form.matcher(path))
        .filter(Matcher::matches)
        .findFirst()
        .map(
            parts -> {
              String minor = parts.group("k8s");
              if (path.endsWith("_version")) {
                return latestRelease(
                    path.startsWith("bottlerocket") ? "BOTTLEROCKET" : "AL", minor);
              }
              String name =
                  parts.pattern().equals(AL2023)
                      ? "amazon-eks-node-al2023-"
                          + parts.group(2)
                          + "-"
                          + parts.group(3)
                          + "-"
                          + minor
                      : path;
              return register(
                  new Published(name + "-v202601" + edition, minor, path.contains("arm64"), true));
            });
  }

  private String register(Published image) {
    String id = "ami-" + Digests.sha256(image.toString()).substring(0, 17);
    images.put(id, image);
    return id;
  }
}
