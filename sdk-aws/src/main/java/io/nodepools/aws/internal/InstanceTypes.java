package io.nodepools.aws.internal;

import io.nodepools.NodepoolException;
import io.nodepools.NodepoolException.Code;
import io.nodepools.aws.AwsConnection;
import io.nodepools.internal.Text;
import io.nodepools.spi.Call;
import io.nodepools.spi.NodeShape;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import software.amazon.awssdk.services.ec2.Ec2Client;
import software.amazon.awssdk.services.ec2.model.GpuDeviceInfo;
import software.amazon.awssdk.services.ec2.model.InstanceTypeInfo;

/** What EC2 says of its instance types. That does not change, so each is asked for once. */
public final class InstanceTypes {
  /** The pods that a kubelet takes unless it is told otherwise. */
  private static final int USUAL_MAX_PODS = 110;

  /** An instance type. The architecture is {@code x86_64} or {@code arm64}. */
  public record Type(
      String name,
      int cpus,
      long memoryMiB,
      String architecture,
      int gpus,
      int nvidiaGpus,
      int neuronDevices,
      int efaCards,
      int podAddresses) {
    public boolean isArm() {
      return architecture.equals("arm64");
    }

    /** A node of this type. What the kubelet reserves for itself is not taken off. */
    public NodeShape.Builder shape(OptionalInt maxPods) {
      NodeShape.Builder shape =
          NodeShape.builder()
              .machineType(name)
              .putAllocatable("cpu", cpus * 1000L)
              .putAllocatable("memory", memoryMiB << 20)
              .putAllocatable("pods", maxPods.orElse(USUAL_MAX_PODS))
              .putLabel("node.kubernetes.io/instance-type", name)
              .putLabel("kubernetes.io/arch", isArm() ? "arm64" : "amd64");
      if (nvidiaGpus > 0) {
        shape.putAllocatable("nvidia.com/gpu", nvidiaGpus);
      }
      if (neuronDevices > 0) {
        shape.putAllocatable("aws.amazon.com/neuron", neuronDevices);
      }
      return shape;
    }
  }

  private final AwsConnection aws;
  private final Map<String, Type> known = new ConcurrentHashMap<>();
  private volatile boolean knowsAll;

  public InstanceTypes(AwsConnection aws) {
    this.aws = aws;
  }

  /** Returns these types in this order, and refuses a name that the region does not have. */
  public List<Type> named(Call call, List<String> names) {
    List<String> unknown = names.stream().filter(name -> !known.containsKey(name)).toList();
    if (!unknown.isEmpty()) {
      load(call, unknown);
    }
    return names.stream()
        .map(
            name ->
                Optional.ofNullable(known.get(name))
                    .orElseThrow(
                        () ->
                            new NodepoolException(
                                Code.INVALID_ARGUMENT,
                                "There is no instance type "
                                    + Text.quote(name)
                                    + " in "
                                    + aws.region())))
        .toList();
  }

  /** Returns every type of the region, by name. */
  public List<Type> all(Call call) {
    if (!knowsAll) {
      load(call, List.of());
      knowsAll = true;
    }
    return known.values().stream().sorted(Comparator.comparing(Type::name)).toList();
  }

  private void load(Call call, List<String> names) {
    Aws.read(
            call,
            "ec2:DescribeInstanceTypes",
            () ->
                aws
                    .client(Ec2Client.class)
                    .describeInstanceTypesPaginator(
                        request -> request.instanceTypesWithStrings(names.isEmpty() ? null : names))
                    .instanceTypes()
                    .stream()
                    .toList())
        .forEach(info -> known.put(info.instanceTypeAsString(), typeOf(info)));
  }

  private static Type typeOf(InstanceTypeInfo info) {
    List<GpuDeviceInfo> gpus = info.gpuInfo() == null ? List.of() : info.gpuInfo().gpus();
    int neuron =
        info.neuronInfo() == null
            ? 0
            : info.neuronInfo().neuronDevices().stream()
                .mapToInt(device -> count(device.count()))
                .sum();
    List<String> architectures = info.processorInfo().supportedArchitecturesAsStrings();
    // The VPC CNI gives a pod an address of an interface, whose first one is the node's own.
    int addresses =
        count(info.networkInfo().maximumNetworkInterfaces())
            * (count(info.networkInfo().ipv4AddressesPerInterface()) - 1);
    return new Type(
        info.instanceTypeAsString(),
        count(info.vCpuInfo().defaultVCpus()),
        info.memoryInfo().sizeInMiB(),
        architectures.contains("x86_64") ? "x86_64" : String.join(",", architectures),
        gpus.stream().mapToInt(gpu -> count(gpu.count())).sum(),
        gpus.stream()
            .filter(gpu -> "NVIDIA".equals(gpu.manufacturer()))
            .mapToInt(gpu -> count(gpu.count()))
            .sum(),
        neuron,
        Boolean.TRUE.equals(info.networkInfo().efaSupported())
            ? Math.max(1, count(info.networkInfo().maximumNetworkCards()))
            : 0,
        addresses);
  }

  private static int count(@Nullable Integer reported) {
    return reported == null ? 0 : reported;
  }
}
