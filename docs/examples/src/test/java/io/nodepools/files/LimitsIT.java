package io.nodepools.files;

import static io.nodepools.files.FileReader.EKSCTL;
import static io.nodepools.files.FileReader.INVENTORY;
import static io.nodepools.files.FileReader.KOPS;
import static io.nodepools.files.FileReader.KUBECONFIG;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** The limits and the heaps that docs/files.md states. */
class LimitsIT {
  private static final int MIB = 1 << 20;
  private static final String VALUES = "past the limit of 250000 keys and values";

  @TempDir Path directory;

  private final ReadingJvm jvm = new ReadingJvm();

  /** For each job, how its outcome starts and what it holds. */
  private final List<Map.Entry<String, String>> expected = new ArrayList<>();

  private int files;

  @Test
  @DisabledOnOs(OS.WINDOWS)
  void inputPastALimitIsRefusedInASmallHeap() throws Exception {
    yamlPastTheLimits();
    iniPastTheLimits();
    tooManyFiles();
    for (FileReader reader : FileReader.values()) {
      refused(reader, endless(), "larger than the limit of 8 MiB");
    }
    for (String setting : List.of("tokenFile", "client-certificate")) {
      String user = "users: [{name: u, user: {" + setting + ": " + endless() + "}}]\n";
      refused(
          KUBECONFIG,
          yaml(Sample.KUBECONFIG.text.replace("cluster: 2222", "{cluster: 2222, user: u}") + user),
          "larger than the limit of 8 MiB");
    }
    String head = Sample.EKSCTL.text;
    refused(
        EKSCTL,
        yaml(head + repeat(40_000, n -> "- name: g" + n + "\n")),
        "past the limit of 1000 groups");
    refused(
        EKSCTL,
        yaml(
            head + "vpc:\n subnets:\n  private:\n" + repeat(1001, n -> "   s" + n + ": {id: a}\n")),
        "past the limit of 1000 subnets");

    assertOutcomes("-Xmx48m");
  }

  @Test
  void inputJustInsideTheLimitsIsRead() throws Exception {
    // Nearly as many bytes, written values and expanded values as there may be, all at once.
    String bulk =
        "long: "
            + "x".repeat(MIB)
            + "\n"
            + "deep: "
            + "[".repeat(30)
            + "]".repeat(30)
            + "\n"
            + "one: &one {"
            + repeat(500, n -> (char) (0x4e00 + n) + ": {}, ")
            + "}\n"
            + "again: ["
            + "*one, ".repeat(745)
            + "]\n"
            + "many:\n"
            + repeat(123_000, n -> " k" + n + ": ş" + "v".repeat(40) + "\n");
    assertThat(bulk.getBytes(UTF_8).length).isBetween(7 * MIB, 8 * MIB);
    String deepest = "deepest: " + "[".repeat(50) + "]".repeat(50) + "\n";
    read(KUBECONFIG, yaml(Sample.KUBECONFIG.text + bulk + deepest), Sample.KUBECONFIG.expected);
    read(
        EKSCTL,
        yaml(
            Sample.EKSCTL.text
                + bulk
                + deepest
                + "managedNodeGroups:\n"
                + repeat(100, n -> "- name: g" + n + "\n")),
        "101 | web");
    read(
        KOPS,
        yaml(Sample.KOPS.text + "---\napiVersion: v1\nkind: ConfigMap\n" + bulk + deepest),
        Sample.KOPS.expected);
    read(
        INVENTORY, Sample.GROUP_VARS.save(directory.resolve("bulk"), bulk), "2 | w1 | 22 | 1.34.3");
    read(
        INVENTORY,
        ini(
            Sample.HOSTS
                + "[kube_node]\n"
                + repeat(
                    9998,
                    n ->
                        "n"
                            + n
                            + " ip=10.1."
                            + n / 200
                            + "."
                            + (n % 200 + 1)
                            + repeat(10, v -> " v" + v + "=" + n)
                            + "\n")),
        "10000 | w1");

    assertOutcomes("-Xmx256m");
  }

  private void yamlPastTheLimits() throws IOException {
    String bomb =
        "k0: &k0 [x, x]\n"
            + repeat(40, n -> "k" + (n + 1) + ": &k" + (n + 1) + " [*k" + n + ", *k" + n + "]\n");
    String merges =
        "k0: &k0 {a: b}\n"
            + repeat(
                20, n -> "k" + (n + 1) + ": &k" + (n + 1) + " {<<: [*k" + n + ", *k" + n + "]}\n");
    refusedByAll(sparse(), "larger than the limit of 8 MiB");
    refusedByAll(
        yaml("a: " + "[".repeat(MIB)), "line 1: a value is nested past the limit of 50 levels");
    refusedByAll(
        yaml(repeat(52, n -> " ".repeat(n) + "a:\n")),
        "line 51: a value is nested past the limit of 50 levels");
    refusedByAll(
        yaml(
            "k0: &k0 []\n"
                + repeat(60, n -> "k" + (n + 1) + ": &k" + (n + 1) + " [*k" + n + "]\n")),
        "nested past the limit of 50 levels");
    refusedByAll(yaml(bomb), "expands past the limit of 1000000 keys and values");
    refusedByAll(yaml(merges), "expands past the limit of 1000000 keys and values");
    refusedByAll(
        yaml(("---\n" + bomb.substring(0, bomb.indexOf("k15:"))).repeat(1000)),
        "expands past the limit of 1000000");
    refusedByAll(
        yaml("a: &a " + "x".repeat(10_000) + "\nb: [" + "*a,".repeat(1000) + "]"),
        "expands past the limit of 8 MiB");
    refusedByAll(yaml("a: &a {<<: *a}"), "expands past every limit");
    refusedByAll(
        yaml("a:\n" + repeat(20_001, n -> "- &a" + n + " b\n")), "past the limit of 20000 anchors");
    refusedByAll(yaml("a:\n" + ("- " + "x".repeat(28) + "\n").repeat(270_000)), VALUES);
    refusedByAll(yaml("\uFEFFa: " + "x".repeat(7 * MIB)), "past the limit of 1 MiB");
    // All four share the code that counts, so from here on one of them stands for the rest.
    refused(KUBECONFIG, yaml("a: b\n#" + "x".repeat(7 * MIB)), "past the limit of 1 MiB");
    refused(EKSCTL, yaml("a: |\n" + " x\n".repeat(2 * MIB)), "past the limit of 1 MiB");
    refused(KOPS, yaml("---\n".repeat(MIB)), VALUES);
    refused(
        INVENTORY, yaml("all:\n hosts:\n  w[0:999999999999]:\n"), "past the limit of 10000 hosts");
    refused(
        INVENTORY,
        yaml("all:\n hosts:\n" + repeat(100_000, n -> "  h" + n + ":\n")),
        "past the limit of 10000 hosts");
  }

  private void iniPastTheLimits() throws IOException {
    Map<String, String> causes = new LinkedHashMap<>();
    causes.put("w1" + " a=1".repeat(MIB), "line 2: the line is past the limit of 64 KiB");
    causes.put("w1 a=" + "[".repeat(60_000), "nested past the limit of 30 levels");
    causes.put("w[0:99999999999999999999]", "past the limit of 10000 hosts");
    causes.put("w" + "[0:9]".repeat(50), "past the limit of 10000 hosts");
    causes.put(repeat(100_000, n -> "h" + n + "\n"), "past the limit of 10000 hosts");
    causes.put(repeat(100_000, n -> "[g" + n + "]\n"), "past the limit of 12000 groups");
    causes.put(
        "[all:children]\n" + repeat(100_000, n -> "g" + n + "\n"),
        "past the limit of 12000 groups");
    causes.put(
        repeat(5000, n -> "[g" + n + ":children]\ng" + (n + 1) + "\n") + "[g5000]",
        "nested past the limit of 30 levels");
    causes.put("[all:vars]\n" + repeat(200_000, n -> "v" + n + "=x\n"), VALUES);
    causes.put(
        "[all:vars]\n" + repeat(100, n -> "v" + n + "=[" + "{},".repeat(20_000) + "]\n"), VALUES);
    causes.put(repeat(300, n -> "[g" + n + "]\nw[1:9000]\n"), "memberships and values");
    causes.put(repeat(300, n -> "w[1:9000] v" + n + "=1\n"), "memberships and values");
    String variables = repeat(1000, n -> "v" + n + "=1\n");
    causes.put("w[1:9000]\n[rack]\nw[1:9000]\n[rack:vars]\n" + variables, "memberships and values");
    causes.put(
        "w[0:8999]\n"
            + repeat(9000, n -> "[g" + n + "]\nw" + n + "\n")
            + "[all:vars]\n"
            + variables,
        "memberships and values");
    causes.put(
        "w1\n[all:vars]\n" + repeat(10_001, n -> "v" + n + "=1\n"),
        "past the limit of 10000 variables");
    causes.put(
        "w1\n[all:vars]\ncluster_name={{ v0 }}\nv25=''\n"
            + repeat(25, n -> "v" + n + "=" + ("{{ v" + (n + 1) + " }}").repeat(9) + "\n"),
        "past the limit of 2000000 look-ups");
    for (Map.Entry<String, String> cause : causes.entrySet()) {
      refused(INVENTORY, ini("[kube_node]\n" + cause.getKey()), cause.getValue());
    }
  }

  private void tooManyFiles() throws IOException {
    String comments = yaml("a: b\n" + ("#" + "x".repeat(99) + "\n").repeat(9000));
    String values = yaml("a: [" + "b, ".repeat(30_000) + "]");
    for (Map.Entry<String, String> cause :
        Map.of(comments, "joint limit of 8 MiB", values, VALUES).entrySet()) {
      refused(
          KUBECONFIG,
          String.join(File.pathSeparator, Collections.nCopies(20, cause.getKey())),
          cause.getValue());
      Path variables = variablesDirectory();
      for (int copy = 0; copy < 20; copy++) {
        Files.createSymbolicLink(variables.resolve(copy + ".yml"), Path.of(cause.getKey()));
      }
      refused(INVENTORY, variables.resolve("../../hosts").toString(), cause.getValue());
    }

    Path loop = variablesDirectory();
    Files.createSymbolicLink(loop.resolve("again"), loop);
    refused(
        INVENTORY, loop.resolve("../../hosts").toString(), "nested past the limit of 30 levels");

    // Each level names the next ten times, which makes ten million directories.
    Path level = variablesDirectory();
    refused(INVENTORY, level.resolve("../../hosts").toString(), "past the limit of 30000 files");
    for (int depth = 0; depth < 7; depth++) {
      Path next = Files.createDirectory(fresh(""));
      for (int link = 0; link < 10; link++) {
        Files.createSymbolicLink(level.resolve("d" + link), next);
      }
      level = next;
    }
  }

  private Path variablesDirectory() throws IOException {
    Path inventory = fresh("");
    Path variables = Files.createDirectories(inventory.resolve("group_vars/all"));
    Files.writeString(inventory.resolve("hosts"), Sample.HOSTS);
    return variables;
  }

  /** A pipe that is written to until its reader leaves. */
  private String endless() throws Exception {
    Path pipe = fresh("");
    assertThat(new ProcessBuilder("mkfifo", pipe.toString()).start().waitFor()).isZero();
    Thread writer =
        new Thread(
            () -> {
              byte[] lines = "# more\n".repeat(10_000).getBytes(UTF_8);
              try (OutputStream out = Files.newOutputStream(pipe)) {
                while (true) {
                  out.write(lines);
                }
              } catch (IOException readerHasLeft) {
                // The only way in which it ends.
              }
            });
    writer.setDaemon(true);
    writer.start();
    return pipe.toString();
  }

  /** Three gigabytes that take no room on the disk. */
  private String sparse() throws IOException {
    Path file = fresh(".yaml");
    try (RandomAccessFile holes = new RandomAccessFile(file.toFile(), "rw")) {
      holes.setLength(3L << 30);
    }
    return file.toString();
  }

  private String yaml(String text) throws IOException {
    return Files.writeString(fresh(".yaml"), text).toString();
  }

  private String ini(String text) throws IOException {
    return Files.writeString(fresh(".ini"), text).toString();
  }

  private Path fresh(String extension) {
    return directory.resolve("file" + files++ + extension);
  }

  private static String repeat(int times, IntFunction<String> part) {
    return IntStream.range(0, times).mapToObj(part).collect(Collectors.joining());
  }

  private void refusedByAll(String path, String cause) {
    Stream.of(FileReader.values()).forEach(reader -> refused(reader, path, cause));
  }

  private void refused(FileReader reader, String path, String cause) {
    jvm.add(reader, path);
    expected.add(Map.entry(reader.refusal(), cause));
  }

  private void read(FileReader reader, String path, String summary) {
    jvm.add(reader, path);
    expected.add(Map.entry(summary, summary));
  }

  private void assertOutcomes(String heap) throws Exception {
    List<String> outcomes = jvm.run(directory, Map.of(), heap);

    assertThat(outcomes).hasSameSizeAs(expected);
    SoftAssertions.assertSoftly(
        softly -> {
          for (int job = 0; job < outcomes.size(); job++) {
            softly
                .assertThat(outcomes.get(job))
                .startsWith(expected.get(job).getKey())
                .contains(expected.get(job).getValue());
          }
        });
  }
}
