package io.nodepools.aws.kops;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.nodepools.NodepoolException;
import io.nodepools.aws.internal.SshKeys;
import io.nodepools.aws.kops.internal.Authority;
import io.nodepools.aws.kops.internal.Keyset;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

class ParserPropertiesTest {
  private static final String MANIFEST =
      Samples.cluster(Samples.CLUSTER).build().toYaml() + "---\n" + StoreContract.HANDWRITTEN;
  private static final ClusterSecrets AUTHORITY = Samples.authority("EC");
  private static final String CERTIFICATE = AUTHORITY.caCertificate().orElseThrow();
  private static final String KEY = AUTHORITY.caKey().orElseThrow();
  private static final String KEYSET =
      new String(
          Keyset.empty("a").withPrimary(Authority.parse(CERTIFICATE, KEY), Instant.EPOCH).toBytes(),
          UTF_8);

  @Provide
  Arbitrary<String> text() {
    return Arbitraries.oneOf(
        Arbitraries.strings().ofMaxLength(12),
        Arbitraries.strings()
            .withChars("01789xXoeE._-+:yn~#&*!|>%@`'\"{}[], \n\t<=")
            .ofMaxLength(6),
        Arbitraries.of(
            "null", "No", "0o17", "1e3", ".inf", "2001-01-01", "<<", "---", "\u0085", "😀"));
  }

  @Property(tries = 300, seed = "6")
  void anyTextStaysText(@ForAll("text") String key, @ForAll("text") String value) {
    KopsSpec spec = Samples.spec().putField("extra", Map.of(key, List.of(value))).build();
    String yaml =
        Samples.cluster(Samples.CLUSTER).build().toYaml()
            + "---\n"
            + InstanceGroup.builder("a", spec).build().toYaml();

    assertThat(KopsManifest.parse(yaml).instanceGroups().get(0).spec().field("extra"))
        .contains(Map.of(key, List.of(value)));
  }

  @Property(tries = 400, seed = "6")
  void aDamagedManifestIsRefusedOrSurvivesAnotherRoundTrip(
      @ForAll @IntRange(max = 9999) int at, @ForAll("text") String insert) {
    KopsManifest manifest;
    try {
      manifest = KopsManifest.parse(damage(MANIFEST, at, insert));
    } catch (NodepoolException refusal) {
      assertThat(refusal.code()).isEqualTo(NodepoolException.Code.INVALID_ARGUMENT);
      return;
    }
    assertThat(KopsManifest.parse(manifest.toYaml())).isEqualTo(manifest);
  }

  @Property(tries = 150, seed = "6")
  void damagedKeysThrowOnlyTheDocumentedException(
      @ForAll @IntRange(max = 9999) int at, @ForAll("text") String insert) {

    read(() -> SshKeys.decode("adminSshKey", damage(Samples.sshKey(1), at, insert)));
    read(() -> Authority.parse(damage(CERTIFICATE, at, insert), KEY));
    read(() -> Authority.parse(CERTIFICATE, damage(KEY, at, insert)).keyPem());
    read(
        () ->
            Keyset.parse("keyset", damage(KEYSET, at, insert).getBytes(UTF_8))
                .trustedCertificates());
  }

  private static String damage(String text, int at, String insert) {
    int index = at % text.length();
    return text.substring(0, index) + insert + text.substring(index + 1);
  }

  private static void read(ThrowingCallable parsing) {
    assertThat(catchThrowable(parsing))
        .satisfiesAnyOf(
            thrown -> assertThat(thrown).isNull(),
            thrown -> assertThat(thrown).isInstanceOf(IllegalArgumentException.class));
  }
}
