package io.nodepools.benchmark;

import static java.util.Objects.requireNonNull;

import io.nodepools.internal.Checks;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Runs the suites that its argument names, separated by commas, or {@code all}. */
public final class Benchmark {
  private Benchmark() {}

  /** One group of measurements. */
  interface Suite {
    void run() throws Exception;
  }

  public static void main(String[] arguments) throws Exception {
    Map<String, Suite> suites = new LinkedHashMap<>();
    suites.put("pools", PoolSuites::againstHelm);
    suites.put("parts", PartsSuite::run);
    suites.put("growth", PoolSuites::growth);
    suites.put("heap", PoolSuites::smallHeap);
    suites.put("drain", () -> DrainSuites.unguarded(true));
    suites.put("budget", DrainSuites::underABudget);
    suites.put("locality", DrainSuites::locality);
    suites.put("serving", () -> ServingSuite.run(3, 5));
    suites.put("memory", MemorySuite::run);
    suites.put("fake", FakeSuite::upgrade);
    suites.put("eks", EksSuite::run);
    suites.put("kubespray", KubespraySuite::planning);
    suites.put("autoscaler", AutoscalerSuite::refresh);
    suites.put("grpc", GrpcSuite::rounds);
    suites.put("kops", KopsSuite::listing);
    suites.put("clusterapi", ClusterApiSuite::run);
    List<String> wanted =
        arguments[0].equals("all")
            ? List.copyOf(suites.keySet())
            : List.of(arguments[0].split(",", -1));
    suites.put("drain-quick", () -> DrainSuites.unguarded(false));
    suites.put("serving-quick", () -> ServingSuite.run(1, 1));
    Checks.that(
        suites.keySet().containsAll(wanted), "suites", wanted, "must be among " + suites.keySet());
    System.out.println(
        Runtime.getRuntime().availableProcessors() + " cores, Java " + Runtime.version());
    for (String name : wanted) {
      System.out.println("\n== " + name);
      requireNonNull(suites.get(name)).run();
    }
  }
}
