package io.nodepools.custom.internal.inventory;

import java.util.ArrayList;
import java.util.List;

/** Splits a line as Ansible does: by a shell's quoting, with '#' starting a comment anywhere. */
final class ShellWords {
  private ShellWords() {}

  static List<String> split(String line) {
    List<String> words = new ArrayList<>();
    StringBuilder word = new StringBuilder();
    boolean inWord = false;
    char quote = 0;
    for (int at = 0; at < line.length() && (quote != 0 || line.charAt(at) != '#'); at++) {
      char next = line.charAt(at);
      if (quote == 0 && (next == ' ' || next == '\t')) {
        if (inWord) {
          words.add(word.toString());
        }
        word.setLength(0);
        inWord = false;
        continue;
      }
      inWord = true;
      if (next == '\\' && quote != '\'') {
        if (++at == line.length()) {
          throw new IllegalArgumentException(
              "the line ends in a backslash; a host cannot continue on the next line");
        }
        char escaped = line.charAt(at);
        word.append(quote == '"' && escaped != '"' && escaped != '\\' ? "\\" : "").append(escaped);
      } else if (quote == 0 ? next == '"' || next == '\'' : next == quote) {
        quote = quote == 0 ? next : 0;
      } else {
        word.append(next);
      }
    }
    if (quote != 0) {
      throw new IllegalArgumentException("a quotation mark is never closed");
    }
    if (inWord) {
      words.add(word.toString());
    }
    return words;
  }
}
