package io.nodepools.aws.kops.internal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.nodepools.internal.Text;
import java.math.BigInteger;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A kops Keyset: the keypairs of one authority, of which the primary signs and the rest are
 * trusted.
 */
public final class Keyset {
  private static final String KIND = "Keyset";
  private static final Comparator<Tree> BY_ID =
      Comparator.comparing(Keyset::id, Text.NATURAL_ORDER);

  private final Tree document;

  private Keyset(Tree document) {
    this.document = document;
  }

  public static Keyset empty(String name) {
    return new Keyset(KopsYaml.newDocument(KIND, name).with("spec.type", "Keypair"));
  }

  public static Keyset parse(String source, byte[] bytes) {
    Keyset keyset = new Keyset(KopsYaml.parseOne(source, bytes, KIND));
    for (Tree item : keyset.items()) {
      try {
        material(item, "publicMaterial");
        material(item, "privateMaterial");
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            source + ": the material of key " + Text.quote(id(item)) + " is not base64");
      }
    }
    return keyset;
  }

  public Optional<String> primaryCertificate() {
    return primary().flatMap(item -> material(item, "publicMaterial"));
  }

  public Optional<String> primaryKey() {
    return primary().flatMap(item -> material(item, "privateMaterial"));
  }

  /** Every certificate that is still trusted, as one PEM text. */
  public String trustedCertificates() {
    return trusted()
        .flatMap(item -> material(item, "publicMaterial").stream())
        .collect(joining("\n"));
  }

  public boolean hasPrimary(Authority authority) {
    return primary()
        .filter(item -> holds(item, authority) && item.has("privateMaterial"))
        .isPresent();
  }

  /** Makes this authority the primary. The others stay, since running nodes rely on them. */
  public Keyset withPrimary(Authority authority, Instant now) {
    List<Tree> items = new ArrayList<>(items());
    Optional<Tree> known = items.stream().filter(item -> holds(item, authority)).findFirst();
    known.ifPresent(items::remove);
    String id = known.map(Keyset::id).orElseGet(() -> newId(authority, now));
    items.add(
        Tree.EMPTY
            .with("id", id)
            .with("publicMaterial", encode(authority.certificatePem()))
            .with("privateMaterial", encode(authority.keyPem())));
    items.sort(BY_ID);
    return new Keyset(document.with("spec.keys", items).with("spec.primaryId", id));
  }

  public byte[] toBytes() {
    return KopsYaml.write(document).getBytes(UTF_8);
  }

  /** kops orders keypairs by id, and expects one that is added later to have a higher id. */
  private String newId(Authority authority, Instant now) {
    BigInteger nanos = BigInteger.valueOf(now.getEpochSecond() * 1_000_000_000L + now.getNano());
    BigInteger timed = nanos.shiftLeft(32).or(new BigInteger(32, new SecureRandom()));
    BigInteger serial = authority.certificate().getSerialNumber();
    boolean serialFits = items().isEmpty() && serial.signum() > 0 && serial.compareTo(timed) <= 0;
    return (serialFits ? serial : timed).toString();
  }

  private Optional<Tree> primary() {
    return trusted()
        .filter(item -> item.text("id").equals(document.text("spec.primaryId")))
        .findFirst()
        .or(() -> trusted().max(BY_ID));
  }

  private Stream<Tree> trusted() {
    return items().stream().filter(item -> !item.has("distrustTimestamp"));
  }

  private List<Tree> items() {
    return document.items("spec.keys");
  }

  private static boolean holds(Tree item, Authority authority) {
    return material(item, "publicMaterial")
        .map(Authority::certificate)
        .equals(Optional.of(authority.certificate()));
  }

  private static String id(Tree item) {
    return item.text("id").orElse("");
  }

  private static Optional<String> material(Tree item, String field) {
    return item.text(field)
        .map(text -> new String(Base64.getDecoder().decode(text.replaceAll("\\s", "")), UTF_8));
  }

  private static String encode(String pem) {
    return Base64.getEncoder().encodeToString(pem.getBytes(UTF_8));
  }
}
