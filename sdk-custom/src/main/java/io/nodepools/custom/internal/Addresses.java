package io.nodepools.custom.internal;

import io.nodepools.internal.Checks;
import io.nodepools.internal.Ipv4Range;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/** Checks of what goes into an SSH command line or a certificate. None of them looks a name up. */
public final class Addresses {
  private static final String OCTET = "(25[0-5]|2[0-4][0-9]|1[0-9]{2}|[1-9]?[0-9])";
  private static final Pattern IPV4 = Pattern.compile(OCTET + "(\\." + OCTET + "){3}");
  private static final Pattern DNS_LABEL = Pattern.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");
  private static final Pattern NUMERIC = Pattern.compile("[0-9.]+");
  private static final Pattern USER = Pattern.compile("[A-Za-z0-9_][-A-Za-z0-9_.@]{0,254}");
  private static final Pattern HOST_KEY =
      Pattern.compile("(ssh|ecdsa|sk)-[-a-z0-9@.]+ [A-Za-z0-9+/]{32,}={0,2}( [^\\r\\n]*)?\\s*");

  private Addresses() {}

  /** Reads a range of pods or services. */
  public static Ipv4Range range(String field, String text) {
    String[] parts = text.split("/", -1);
    Checks.that(
        parts.length == 2 && isIpv4(parts[0]) && parts[1].matches("[1-9]|[12][0-9]|30"),
        field,
        text,
        "must be an IPv4 range such as 10.233.0.0/18");
    Ipv4Range range = Ipv4Range.parse(field, text);
    Checks.that(
        range.toString().equals(text), field, text, "must start at the first address of its range");
    return range;
  }

  public static boolean isIpv4(String text) {
    return IPV4.matcher(text).matches();
  }

  public static boolean isIp(String text) {
    return isIpv4(text) || ipv6(text).isPresent();
  }

  /** One spelling for each host, so that two can be compared. */
  public static String canonical(String host) {
    return ipv6(host).orElse(host.toLowerCase(Locale.ROOT));
  }

  public static void checkHost(String field, String host) {
    // 10.0.0.256 and 010.0.0.1 have the form of a name, and SSH would read them in its own way.
    boolean named = isDnsName(host.toLowerCase(Locale.ROOT)) && !NUMERIC.matcher(host).matches();
    Checks.that(named || isIp(host), field, host, "must be an IP address or a DNS name");
  }

  public static void checkDnsName(String field, String name) {
    Checks.that(
        isDnsName(name),
        field,
        name,
        "must be lower-case letters, digits, '-' and '.', each part starting and ending with a"
            + " letter or digit");
  }

  public static void checkPort(String field, int port) {
    Checks.that(port >= 1 && port <= 65535, field, port, "must be from 1 to 65535");
  }

  public static void checkUser(String field, String user) {
    Checks.that(USER.matcher(user).matches(), field, user, "is not a user name");
  }

  public static void checkHostKey(String field, String key) {
    // Not quoted: the likeliest wrong value is a private key.
    if (!HOST_KEY.matcher(key).matches()) {
      throw new IllegalArgumentException(
          field + " must be one public key, such as the line in /etc/ssh/ssh_host_ed25519_key.pub");
    }
  }

  private static boolean isDnsName(String name) {
    return name.length() <= 253
        && Arrays.stream(name.split("\\.", -1))
            .allMatch(label -> DNS_LABEL.matcher(label).matches());
  }

  private static Optional<String> ipv6(String text) {
    if (!text.contains(":") || !text.matches("[0-9A-Fa-f:.]{2,45}")) {
      return Optional.empty();
    }
    try {
      // In brackets it is parsed as a literal or refused, and never resolved.
      return Optional.of(InetAddress.getByName("[" + text + "]").getHostAddress());
    } catch (UnknownHostException e) {
      return Optional.empty();
    }
  }
}
