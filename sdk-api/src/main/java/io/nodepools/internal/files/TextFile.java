package io.nodepools.internal.files;

import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;

import com.google.common.base.Utf8;
import com.google.common.primitives.Bytes;
import io.nodepools.internal.Text;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import okhttp3.ResponseBody;

/**
 * The one place where a user's file becomes text: UTF-8, or UTF-16 with a byte order mark. Input
 * past the {@link ReadBudget} is an {@link IllegalArgumentException}.
 */
public final class TextFile {
  private static final String REPLACEMENT = "\uFFFD";

  private final String name;
  private final Supplier<Reader> opening;
  private final ReadBudget budget;

  /** Whether U+FFFD in the text was written so, and does not stand for bytes that are no text. */
  private final boolean wellFormed;

  TextFile(String name, Supplier<Reader> opening, ReadBudget budget, boolean wellFormed) {
    this.name = name;
    this.opening = opening;
    this.budget = budget;
    this.wellFormed = wellFormed;
  }

  public static TextFile read(Path file, ReadBudget budget) throws IOException {
    return of(file.toString(), bytesOf(file), budget);
  }

  @SuppressWarnings("deprecation") // OkHttp 3 has only this order of arguments.
  public static TextFile of(String name, byte[] bytes, ReadBudget budget) {
    budget.bytes(name, bytes.length);
    return new TextFile(
        name,
        () -> ResponseBody.create(null, bytes).charStream(),
        budget,
        Utf8.isWellFormed(bytes)
            || Stream.of(UTF_16LE, UTF_16BE)
                .anyMatch(utf16 -> Bytes.indexOf(bytes, REPLACEMENT.getBytes(utf16)) >= 0));
  }

  public static TextFile of(String name, String text, ReadBudget budget) {
    budget.bytes(name, text.length());
    return new TextFile(name, () -> new StringReader(text), budget, true);
  }

  /** Reads a small file whole, such as a token or a certificate. */
  public static String contentOf(Path file) throws IOException {
    TextFile source = read(file, new ReadBudget());
    StringWriter text = new StringWriter();
    source.open().transferTo(text);
    return text.toString();
  }

  /** Refuses a key or a value that has bytes which are not text. In a comment they do no harm. */
  public String requireText(String value) {
    if (!wellFormed && value.contains(REPLACEMENT)) {
      throw new IllegalArgumentException("not UTF-8 text; save it as UTF-8");
    }
    return value;
  }

  public String name() {
    return name;
  }

  public ReadBudget budget() {
    return budget;
  }

  /**
   * Hands over each line with its number, and gives that place to whatever the action refuses. A
   * line is cut one character past {@link ReadBudget#LONGEST_TEXT}.
   */
  public void forEachLine(ObjIntConsumer<String> action) {
    StringBuilder line = new StringBuilder();
    int number = 1;
    try (Reader text = open()) {
      char[] chunk = new char[1024];
      for (int count = text.read(chunk); count >= 0; count = text.read(chunk)) {
        for (int at = 0; at < count; at++) {
          if (chunk[at] == '\n') {
            handOver(line, number++, action);
          } else if (line.length() <= ReadBudget.LONGEST_TEXT) {
            line.append(chunk[at]);
          }
        }
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    handOver(line, number, action);
  }

  /** Returns an error about a line. */
  public IllegalArgumentException error(int line, String problem) {
    return new IllegalArgumentException(name + ", line " + line + ": " + problem);
  }

  LineEnds open() {
    return new LineEnds(this, opening.get());
  }

  private void handOver(StringBuilder line, int number, ObjIntConsumer<String> action) {
    try {
      action.accept(line.toString(), number);
    } catch (IllegalArgumentException e) {
      throw error(number, Text.messageOf(e));
    }
    line.setLength(0);
  }

  /** Goes by what can be read, since a pipe or a device has no size and may have no end. */
  private static byte[] bytesOf(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return in.readNBytes(ReadBudget.BYTES + 1);
    }
  }
}
