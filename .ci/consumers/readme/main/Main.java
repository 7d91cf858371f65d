import io.nodepools.*;
import io.nodepools.kube.*;
import io.nodepools.testkit.LocalControlPlane;
import io.nodepools.virtual.*;
import java.nio.file.Path;
import java.time.*;
import java.util.*;

final class Main {
  public static void main(String[] arguments) throws Exception {
    try (LocalControlPlane plane = LocalControlPlane.start()) {
      example(plane.kubeconfig());
    }
  }

  private static void example(Path path) throws Exception {
    // The README's example goes here.
  }
}
