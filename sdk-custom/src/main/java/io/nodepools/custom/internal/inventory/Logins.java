package io.nodepools.custom.internal.inventory;

import io.nodepools.custom.Bastion;
import io.nodepools.custom.SshAccess;
import io.nodepools.custom.SshKey;
import io.nodepools.internal.Checks;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** How Ansible logs in to a host, as the SSH settings of a machine. */
final class Logins {
  /** Kubespray sends every connection through the host of this name. */
  static final String BASTION = "bastion";

  /** The variables that are read here, and so not passed on. */
  static final Set<String> VARIABLES =
      Set.of(
          "ansible_host",
          "ansible_ssh_host",
          "ansible_port",
          "ansible_ssh_port",
          "ansible_user",
          "ansible_ssh_user",
          "ansible_private_key_file",
          "ansible_ssh_private_key_file",
          "ansible_connection",
          "ansible_ssh_args",
          "ansible_ssh_common_args",
          "ansible_ssh_extra_args",
          "ansible_host_key_checking",
          "ansible_ssh_host_key_checking",
          "ansible_password",
          "ansible_ssh_pass",
          "ansible_ssh_password");

  private static final String KURATOR_SECRET = "cluster-secret";

  private Logins() {}

  static String address(HostVariables host) {
    Optional<String> address = host.text("ansible_ssh_host", "ansible_host");
    // Falling back to the name could lead to another machine.
    if (address.isEmpty()
        && (host.written("ansible_ssh_host") != null || host.written("ansible_host") != null)) {
      throw new IllegalArgumentException(
          "ansible_host must be an address, or refer only to variables that the inventory sets");
    }
    return address.orElse(host.host);
  }

  static SshAccess of(HostVariables host, Optional<Bastion> bastion, boolean fromKurator) {
    SshAccess.Builder ssh = SshAccess.builder().port(port(host));
    user(host).or(() -> Optional.of("root").filter(root -> fromKurator)).ifPresent(ssh::user);
    key(host)
        .or(() -> Optional.of(SshKey.inSecret(KURATOR_SECRET)).filter(key -> fromKurator))
        .ifPresent(ssh::key);
    bastion.or(() -> SshArguments.bastion(host)).ifPresent(ssh::bastion);
    if (host.text("ansible_connection")
        .filter(way -> !way.matches("smart|(ansible\\.builtin\\.)?ssh"))
        .isPresent()) {
      host.warn("ansible_connection is left out; every machine is reached by SSH");
    }
    if (Stream.of("ansible_password", "ansible_ssh_pass", "ansible_ssh_password")
        .anyMatch(host::has)) {
      host.warn("the SSH password is left out; logins are by key");
    }
    if (host.has("ansible_host_key_checking") || host.has("ansible_ssh_host_key_checking")) {
      host.warn(
          "the setting for host keys is left out; they are checked unless skipHostKeyCheck is set");
    }
    return ssh.build();
  }

  static Bastion bastion(HostVariables host) {
    Bastion.Builder bastion = Bastion.builder(address(host)).port(port(host));
    user(host).ifPresent(bastion::user);
    key(host).ifPresent(bastion::key);
    return bastion.build();
  }

  static int port(String field, String text) {
    Checks.that(text.matches("[0-9]{1,5}"), field, text, "is not a port number");
    return Integer.parseInt(text);
  }

  static SshKey keyFile(String path) {
    return SshKey.inFile(
        Path.of(
            path.startsWith("~/") ? System.getProperty("user.home") + path.substring(1) : path));
  }

  private static int port(HostVariables host) {
    return port("ansible_port", host.text("ansible_ssh_port", "ansible_port").orElse("22"));
  }

  private static Optional<String> user(HostVariables host) {
    return host.text("ansible_ssh_user", "ansible_user");
  }

  private static Optional<SshKey> key(HostVariables host) {
    return host.text("ansible_ssh_private_key_file", "ansible_private_key_file")
        .map(Logins::keyFile);
  }
}
