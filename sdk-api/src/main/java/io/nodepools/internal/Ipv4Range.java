package io.nodepools.internal;

import static java.util.stream.Collectors.joining;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** A range of IPv4 addresses. */
public record Ipv4Range(long first, int prefix) {
  private static final String OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
  private static final Pattern FORM =
      Pattern.compile(String.join("\\.", OCTET, OCTET, OCTET, OCTET) + "/(3[0-2]|[12]?[0-9])");

  public static Ipv4Range parse(String field, String text) {
    Matcher parts = FORM.matcher(text);
    Checks.that(parts.matches(), field, text, "must look like 172.20.0.0/16");
    long address = 0;
    for (int octet = 1; octet <= 4; octet++) {
      address = (address << 8) | Long.parseLong(parts.group(octet));
    }
    int prefix = Integer.parseInt(parts.group(5));
    return new Ipv4Range(address & -(1L << (32 - prefix)), prefix);
  }

  /** Splits it into {@code 2^bits} equal parts. */
  public List<Ipv4Range> split(int bits) {
    Checks.that(prefix + bits <= 32, "range", toString(), "is too small to be split");
    return IntStream.range(0, 1 << bits)
        .mapToObj(part -> new Ipv4Range(first + part * (size() >> bits), prefix + bits))
        .toList();
  }

  public boolean startsIn(Ipv4Range other) {
    return other.first <= first && first < other.first + other.size();
  }

  public boolean contains(String address) {
    return parse("address", address + "/32").startsIn(this);
  }

  public boolean overlaps(Ipv4Range other) {
    return startsIn(other) || other.startsIn(this);
  }

  private long size() {
    return 1L << (32 - prefix);
  }

  @Override
  public String toString() {
    return IntStream.of(24, 16, 8, 0)
        .mapToObj(shift -> Long.toString((first >> shift) & 255))
        .collect(joining(".", "", "/" + prefix));
  }
}
