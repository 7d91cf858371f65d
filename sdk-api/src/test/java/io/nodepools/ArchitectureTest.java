package io.nodepools;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.fields;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class ArchitectureTest {
  private static final JavaClasses MAIN =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("io.nodepools");

  @Test
  void onlyTheKubePackageKnowsTheKubernetesClient() {
    noClasses()
        .that()
        .resideOutsideOfPackage("io.nodepools.kube..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.kubernetes..", "okhttp3..", "io.nodepools.kube..")
        .check(MAIN);
  }

  @Test
  void theEngineTakesItsTimeFromThePort() {
    noClasses()
        .that()
        .resideInAPackage("io.nodepools.internal.engine")
        .should()
        .callMethod(Instant.class, "now")
        .orShould()
        .callMethod(System.class, "nanoTime")
        .orShould()
        .callMethod(System.class, "currentTimeMillis")
        .orShould()
        .callMethod(Thread.class, "sleep", long.class)
        .check(MAIN);
  }

  @Test
  void theLibraryLeavesTheProcessAlone() {
    noClasses()
        .should()
        .callMethod(System.class, "exit", int.class)
        .orShould()
        .accessField(System.class, "out")
        .orShould()
        .accessField(System.class, "err")
        .orShould()
        .dependOnClassesThat()
        .haveFullyQualifiedName("io.kubernetes.client.openapi.Configuration")
        .check(MAIN);
    fields().that().areStatic().should().beFinal().check(MAIN);
  }
}
