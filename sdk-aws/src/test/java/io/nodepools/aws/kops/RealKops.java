package io.nodepools.aws.kops;

import static org.assertj.core.api.Assertions.assertThat;

import io.nodepools.aws.testing.AwsFront;
import io.nodepools.aws.testing.Moto;
import io.nodepools.internal.ChildProcess;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeoutException;
import java.util.stream.Stream;

/** The kops that {@code -Dpeer.kops=FILE} names, with nothing of this machine's environment. */
record RealKops(Path home, String state, String cluster, Map<String, String> environment) {
  static Path file() {
    return Path.of(System.getProperty("peer.kops"));
  }

  /** The variables that lead it to moto. */
  static Map<String, String> behind(AwsFront front) {
    return Map.of(
        "AWS_ENDPOINT_URL",
        front.address().toString(),
        "AWS_REGION",
        Moto.REGION,
        "AWS_ACCESS_KEY_ID",
        "testing",
        "AWS_SECRET_ACCESS_KEY",
        "testing");
  }

  String run(String... arguments) throws IOException, TimeoutException {
    ProcessBuilder process =
        new ProcessBuilder(
            Stream.of(
                    List.of(file().toString()),
                    List.of(arguments),
                    List.of("--name=" + cluster, "--state=" + state))
                .flatMap(List::stream)
                .toList());
    process.environment().clear();
    process.environment().putAll(environment);
    process
        .environment()
        .putAll(
            Map.of(
                "HOME",
                home.toString(),
                "KUBECONFIG",
                home.resolve("kubeconfig").toString(),
                "AWS_EC2_METADATA_DISABLED",
                "true"));
    ChildProcess.Output output = ChildProcess.run(process, Duration.ofMinutes(2));
    assertThat(output.exitCode()).as("kops %s: %s", List.of(arguments), output).isZero();
    return output.out();
  }
}
