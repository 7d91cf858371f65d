package io.nodepools.custom.internal.inventory;

import static java.util.Objects.requireNonNullElse;

import io.nodepools.custom.Bastion;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the jump host in an inventory's arguments for ssh, and reports the rest as left out. */
final class SshArguments {
  private static final Pattern DESTINATION = Pattern.compile("(?:(.+)@)?([^@:,]+)(?::([0-9]+))?");
  private static final Pattern OPTION = Pattern.compile("(\\w+)[= ]\\s*(.*)");

  /** The flags of ssh that take a value. */
  private static final String WITH_VALUE = "BDEFIJLOPQRSWbceilmopw";

  /** Without one of these, the same address may be another machine. */
  private static final Set<String> ROUTING =
      Set.of("-F", "-J", "-p", "proxyjump", "proxycommand", "hostname", "port");

  private static final String DESTINATION_KEY = "";

  private SshArguments() {}

  static Optional<Bastion> bastion(HostVariables host) {
    Optional<Bastion> found = Optional.empty();
    for (String variable :
        List.of("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")) {
      for (Map.Entry<String, String> option : options(host.text(variable).orElse("")).entrySet()) {
        Optional<Bastion> jump = jump(option.getKey(), option.getValue());
        if (jump.isPresent() && found.isEmpty()) {
          found = jump;
        } else if (ROUTING.contains(option.getKey())) {
          host.block(
              variable
                  + " routes the connection in a way that is not one plain jump host; override it"
                  + " and set the machine's bastion");
        } else {
          host.warn(
              variable
                  + " is left out, apart from a jump host; host keys are checked unless"
                  + " skipHostKeyCheck is set");
        }
      }
    }
    return found;
  }

  private static Optional<Bastion> jump(String option, String value) {
    if (option.equals("-J") || option.equals("proxyjump")) {
      return value.equalsIgnoreCase("none") ? Optional.empty() : at(value, Map.of());
    }
    if (!option.equals("proxycommand") || !value.startsWith("ssh ")) {
      return Optional.empty();
    }
    Map<String, String> inner = options(value.substring("ssh ".length()));
    boolean plain =
        inner.containsKey("-W")
            && inner.keySet().stream().noneMatch(key -> ROUTING.contains(key) && !key.equals("-p"));
    return plain ? at(inner.getOrDefault(DESTINATION_KEY, ""), inner) : Optional.empty();
  }

  private static Optional<Bastion> at(String destination, Map<String, String> options) {
    Matcher parts = DESTINATION.matcher(destination);
    if (!parts.matches()) {
      return Optional.empty();
    }
    Bastion.Builder bastion = Bastion.builder(parts.group(2));
    bastion.port(
        Logins.port(
            "the jump host's port",
            requireNonNullElse(parts.group(3), options.getOrDefault("-p", "22"))));
    Optional.ofNullable(options.getOrDefault("-l", parts.group(1))).ifPresent(bastion::user);
    Optional.ofNullable(options.get("-i")).map(Logins::keyFile).ifPresent(bastion::key);
    return Optional.of(bastion.build());
  }

  /** Flags by their letter and -o options by their name. As in ssh, the first of each counts. */
  private static Map<String, String> options(String arguments) {
    Map<String, String> options = new LinkedHashMap<>();
    for (Iterator<String> words = ShellWords.split(arguments).iterator(); words.hasNext(); ) {
      String word = words.next();
      if (!word.startsWith("-") || word.length() < 2) {
        options.putIfAbsent(DESTINATION_KEY, word);
        continue;
      }
      int at = 1;
      while (at < word.length() - 1 && WITH_VALUE.indexOf(word.charAt(at)) < 0) {
        at++;
      }
      String value = word.substring(at + 1);
      if (value.isEmpty() && WITH_VALUE.indexOf(word.charAt(at)) >= 0 && words.hasNext()) {
        value = words.next();
      }
      Matcher option = OPTION.matcher(value);
      if (word.charAt(at) == 'o' && option.matches()) {
        options.putIfAbsent(option.group(1).toLowerCase(Locale.ROOT), option.group(2));
      } else {
        options.putIfAbsent("-" + word.charAt(at), value);
      }
    }
    return options;
  }
}
