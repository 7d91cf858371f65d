package io.nodepools.internal;

import com.google.gson.stream.JsonReader;
import com.google.gson.stream.MalformedJsonException;
import java.io.IOException;
import java.io.Reader;

/** Refuses a tree so deep that it would overflow the stack, which Gson does only from 2.12. */
public final class BoundedJsonReader extends JsonReader {
  /** Gson's own limit. */
  static final int MAX_NESTING = 255;

  private int depth;

  public BoundedJsonReader(Reader text) {
    super(text);
  }

  @Override
  public void beginObject() throws IOException {
    descend();
    super.beginObject();
  }

  @Override
  public void beginArray() throws IOException {
    descend();
    super.beginArray();
  }

  @Override
  public void endObject() throws IOException {
    super.endObject();
    depth--;
  }

  @Override
  public void endArray() throws IOException {
    super.endArray();
    depth--;
  }

  private void descend() throws MalformedJsonException {
    if (++depth > MAX_NESTING) {
      throw new MalformedJsonException("Nesting limit " + MAX_NESTING + " reached");
    }
  }
}
