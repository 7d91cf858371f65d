package io.nodepools.custom.internal;

import com.google.common.net.InetAddresses;
import io.nodepools.internal.Checks;
import io.nodepools.internal.Ipv4Range;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;

/** Checks of what goes into an SSH command line or a certificate. None of them looks a name up. */
public final class Addresses {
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
        parts.length == 2
            && Ipv4Range.isAddress(parts[0])
            && parts[1].matches("[1-9]|[12][0-9]|30"),
        field,
        text,
        "must be an IPv4 range such as 10.233.0.0/18");
    Ipv4Range range = Ipv4Range.parse(field, text);
    Checks.that(
        range.toString().equals(text), field, text, "must start at the first address of its range");
    return range;
  }

  public static boolean isIp(String text) {
    return text.matches("[0-9A-Fa-f:.]+") && InetAddresses.isInetAddress(text);
  }

  /** One spelling for each host, so that two can be compared. */
  public static String canonical(String host) {
    return isIp(host)
        ? InetAddresses.forString(host).getHostAddress()
        : withoutFinalDot(host).toLowerCase(Locale.ROOT);
  }

  public static void checkHost(String field, String host) {
    Checks.that(
        isHostName(host) || isIp(host),
        field,
        host,
        "must be an IP address or a DNS name, of letters, digits, '-' and '.'");
  }

  /** Unlike a name in a certificate, one to log in to may end in a dot. */
  public static void checkSshHost(String field, String host) {
    if (!isHostName(withoutFinalDot(host))) {
      checkHost(field, host);
    }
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

  /** 10.0.0.256 and 010.0.0.1 have the form of a name, and SSH would read them in its own way. */
  private static boolean isHostName(String host) {
    return isDnsName(host.toLowerCase(Locale.ROOT)) && !NUMERIC.matcher(host).matches();
  }

  private static String withoutFinalDot(String host) {
    return host.replaceFirst("\\.\\z", "");
  }

  private static boolean isDnsName(String name) {
    return name.length() <= 253
        && Arrays.stream(name.split("\\.", -1))
            .allMatch(label -> DNS_LABEL.matcher(label).matches());
  }
}
