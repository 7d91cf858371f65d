import io.nodepools.custom.Inventory;
import io.nodepools.custom.controller.KubesprayController;
import java.nio.file.Files;
import java.nio.file.Path;

final class Main {
  public static void main(String[] arguments) throws Exception {
    Path file = Files.createTempDirectory("inventory").resolve("hosts.ini");
    Files.writeString(
        file, "[kube_control_plane]\nm1 ansible_host=127.0.0.1\n[etcd]\nm1\n[kube_node]\nm1\n");
    System.out.println(Inventory.read(file).workers() + KubesprayController.crds());
    // The first release brought all of client-java, at compile scope.
    System.out.println(io.kubernetes.client.util.Config.fromUrl("https://127.0.0.1:1").getBasePath());
    Files.delete(file);
    Files.delete(file.getParent());
  }
}
