package io.nodepools.virtual.internal.helm;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import com.google.gson.stream.JsonReader;
import io.nodepools.internal.BoundedJsonReader;
import io.nodepools.internal.Json;
import io.nodepools.internal.files.Gzip;
import io.nodepools.internal.files.ReadBudget;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FilterReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.io.Writer;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Iterator;
import java.util.Optional;
import java.util.Set;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** The record inside a release's Secret: JSON, gzipped. Manifests are streamed, being large. */
final class ReleaseCodec {
  /** A Secret holds 1 MiB. The rest leaves room for Helm to compress the same record less well. */
  private static final int LARGEST_GZIP = (1 << 20) / 4 * 3 - (32 << 10);

  /** Helm puts {@code info}, and so the status, ahead of the chart and the manifest; so do we. */
  private static final int HEAD_BYTES = 64 << 10;

  private static final Set<String> BULK = Set.of("manifest", "templates", "files", "hooks");

  private ReleaseCodec() {}

  /** Returns the record; nothing, and early, if it would not fit into a Secret. */
  static Optional<byte[]> encode(JsonObject head, Iterator<JsonObject> manifest) {
    ByteArrayOutputStream record = new ByteArrayOutputStream();
    try (Writer out = new OutputStreamWriter(new GZIPOutputStream(record, 8192), UTF_8)) {
      String fields = head.toString();
      out.append(fields, 0, fields.length() - 1).append(",\"manifest\":\"");
      while (manifest.hasNext() && record.size() <= LARGEST_GZIP) {
        String document = new JsonPrimitive("---\n" + manifest.next() + "\n").toString();
        out.write(document, 1, document.length() - 2);
      }
      out.append("\"}");
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return record.size() <= LARGEST_GZIP ? Optional.of(record.toByteArray()) : Optional.empty();
  }

  static Optional<HelmRelease.Content> content(byte[] record) {
    try {
      JsonObject json = parse(record, Set.of());
      return Optional.of(
          new HelmRelease.Content(
              Json.text(json, "chart", "metadata", "name"),
              Json.at(json, "config"),
              Json.time(json, "info", "first_deployed")));
    } catch (IOException e) {
      return Optional.empty();
    }
  }

  static String manifest(byte[] record) throws IOException {
    return Json.text(parse(record, Set.of("manifest")), "manifest");
  }

  /** Helm reads the status from the record, not from the Secret's label. */
  static byte[] superseded(byte[] record) throws IOException {
    ByteArrayOutputStream changed = new ByteArrayOutputStream();
    try (InputStream in = open(record);
        OutputStream out = new GZIPOutputStream(changed, 8192)) {
      // Latin-1 maps bytes to characters one to one, so a character cut in half survives.
      String head = new String(in.readNBytes(HEAD_BYTES), StandardCharsets.ISO_8859_1);
      out.write(
          head.replaceFirst("\"status\":\"deployed\"", "\"status\":\"superseded\"")
              .getBytes(StandardCharsets.ISO_8859_1));
      in.transferTo(out);
    }
    return changed.toByteArray();
  }

  /** Helm wraps the record in base64, and the API wraps that again. */
  static String toWire(byte[] record) {
    return Base64.getEncoder().encodeToString(Base64.getEncoder().encode(record));
  }

  /** Returns no bytes if the text is not base64, which then reads as a damaged record. */
  static byte[] fromWire(String text) {
    try {
      return Base64.getDecoder().decode(Base64.getDecoder().decode(text));
    } catch (IllegalArgumentException e) {
      return new byte[0];
    }
  }

  /** Reads the top-level fields, less the bulky ones that are not {@code wanted}. */
  private static JsonObject parse(byte[] record, Set<String> wanted) throws IOException {
    Unpacked text = new Unpacked(new InputStreamReader(open(record), UTF_8));
    try (JsonReader reader = new BoundedJsonReader(text)) {
      JsonObject json = new JsonObject();
      reader.beginObject();
      while (reader.hasNext()) {
        String field = reader.nextName();
        if (!BULK.contains(field) || wanted.contains(field)) {
          json.add(field, JsonParser.parseReader(reader));
        } else if (json.has("info")
            && json.has("chart")
            && json.has("config")
            && wanted.isEmpty()) {
          // All that is wanted has been read, and the rest need not even be unpacked.
          break;
        } else {
          text.skipping = true;
          reader.skipValue();
          text.skipping = false;
        }
      }
      return json;
    } catch (JsonParseException | IllegalStateException e) {
      throw new IOException(e);
    }
  }

  private static InputStream open(byte[] record) throws IOException {

    InputStream in = new ByteArrayInputStream(record);
    return Gzip.isPacked(record) ? new GZIPInputStream(in, 8192) : in;
  }

  /** Bounds what is kept of a record, which may unpack to a thousand times its size. */
  private static final class Unpacked extends FilterReader {
    private boolean skipping;
    private long kept;

    Unpacked(Reader text) {
      super(text);
    }

    @Override
    public int read(char[] buffer, int offset, int length) throws IOException {
      if (kept > ReadBudget.BYTES) {
        throw new IOException("it unpacks past the limit of 8 MiB");
      }
      int count = super.read(buffer, offset, length);
      kept += skipping ? 0 : Math.max(count, 0);
      return count;
    }
  }
}
