package io.nodepools.internal;

import com.google.gson.Strictness;
import com.google.gson.stream.JsonReader;
import java.io.Reader;

/** The settings that the oldest supported Gson lacks. The application chooses the version. */
final class NewerGson {
  private static final boolean LIMITS_NESTING = limitsNesting();

  private NewerGson() {}

  /** Before 2.12 a reader has no limit to raise. */
  static void raiseNestingLimit(JsonReader reader, int limit) {
    if (LIMITS_NESTING) {
      reader.setNestingLimit(limit);
    }
  }

  static void makeStrict(JsonReader reader) {
    try {
      reader.setStrictness(Strictness.STRICT);
    } catch (LinkageError before211) {
      // The default is strict too, but for a few spellings such as TRUE.
    }
  }

  private static boolean limitsNesting() {
    try {
      new JsonReader(Reader.nullReader()).setNestingLimit(1);
      return true;
    } catch (NoSuchMethodError e) {
      return false;
    }
  }
}
