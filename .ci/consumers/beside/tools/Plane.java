import io.nodepools.custom.controller.KubesprayController;
import io.nodepools.testkit.LocalControlPlane;
import java.nio.file.Files;
import java.nio.file.Path;

/** Runs one control plane for all rows until its input ends, and fills a folder for them. */
final class Plane {
  public static void main(String[] arguments) throws Exception {
    Path folder = Path.of(arguments[0]);
    try (LocalControlPlane plane = LocalControlPlane.start()) {
      Path crds = Files.writeString(folder.resolve("crds.yaml"), KubesprayController.crds());
      plane.kubectl("create", "-f", crds.toString());
      plane.kubectl(
          "create", "clusterrolebinding", "app", "--clusterrole=cluster-admin", "--user=app");
      Files.copy(plane.kubeconfigFor("app"), folder.resolve("kubeconfig"));
      Files.copy(plane.kubeconfig().resolveSibling("ca.crt"), folder.resolve("ca.crt"));
      Files.writeString(
          folder.resolve("token"),
          plane.kubectl("config", "view", "--raw", "-o=jsonpath={.users[0].user.token}").strip());
      System.out.println("ready");
      System.in.read();
    }
  }
}
