package io.nodepools.files;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16BE;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;

/** The ways of saving a file that must make no difference. */
enum Form {
  PLAIN,
  CRLF,
  CR,
  BOM,
  UTF_16_FROM_POWERSHELL,
  UTF_16_BIG_ENDIAN,
  COMMENTS,
  LATIN_1_COMMENT,
  BLANK_LINES,
  BLANK_DOCUMENTS,
  JOINED_FILES_WITH_BOMS,
  QUOTED_NUMBERS,
  TRAILING_SPACES,
  NO_FINAL_LINE_END;

  boolean suits(Sample sample) {
    return this != BLANK_DOCUMENTS || sample != Sample.INI;
  }

  byte[] of(String text) {
    return switch (this) {
      case PLAIN -> text.getBytes(UTF_8);
      case CRLF -> PLAIN.of(text.replace("\n", "\r\n"));
      case CR -> PLAIN.of(text.replace("\n", "\r"));
      case BOM -> CRLF.of("\uFEFF" + text);
      case UTF_16_FROM_POWERSHELL -> ("\uFEFF" + text.replace("\n", "\r\n")).getBytes(UTF_16LE);
      case UTF_16_BIG_ENDIAN -> ("\uFEFF" + text).getBytes(UTF_16BE);
      case COMMENTS ->
          PLAIN.of("# größe: [1\n" + text.replace("2222\n", "2222 # don't\n") + "# ٣\n");
      case LATIN_1_COMMENT ->
          ("# größe\n" + new String(PLAIN.of(text), ISO_8859_1)).getBytes(ISO_8859_1);
      case BLANK_LINES -> PLAIN.of("\n" + text.replace("\n", "\n\n"));
      case BLANK_DOCUMENTS -> PLAIN.of("---\n---\n# none\n---\n" + text + "...\n---\n");
      case JOINED_FILES_WITH_BOMS ->
          BOM.of("# first\n\uFEFF" + text.replace("---\n", "---\n\uFEFF"));
      case QUOTED_NUMBERS ->
          PLAIN.of(text.replace("2222\n", "'2222'\n").replace("1.30", "\"1.30\""));
      case TRAILING_SPACES -> PLAIN.of(text.replace("\n", "  \n"));
      case NO_FINAL_LINE_END -> PLAIN.of(text.stripTrailing());
    };
  }
}
