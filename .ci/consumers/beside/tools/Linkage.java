import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.*;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.tree.ClassNode;

/**
 * Prints each class, field and method that the given jars refer to and the class path lacks. The
 * JVM would find out only when the line is first run.
 */
final class Linkage {
  private static final int CLASS = 7;
  private static final Set<Integer> MEMBERS = Set.of(9, 10, 11);
  private static final Map<String, Optional<ClassNode>> TYPES = new HashMap<>();

  public static void main(String[] jars) throws IOException {
    for (String path : jars) {
      try (JarFile jar = new JarFile(path)) {
        for (JarEntry entry : Collections.list(jar.entries())) {
          if (entry.getName().matches("(?!META-INF/).*/.*\\.class")) {
            check(new ClassReader(jar.getInputStream(entry)));
          }
        }
      }
    }
  }

  /** The constant pool lists every reference. */
  private static void check(ClassReader code) {
    char[] buffer = new char[code.getMaxStringLength()];
    for (int i = 1; i < code.getItemCount(); i++) {
      int at = code.getItem(i);
      int tag = at == 0 ? 0 : code.readByte(at - 1);
      if (tag == CLASS) {
        String name = code.readUTF8(at, buffer);
        if (!name.startsWith("[") && type(name).isEmpty()) {
          System.out.println(code.getClassName() + " needs " + name);
        }
      } else if (MEMBERS.contains(tag)) {
        String owner = code.readClass(at, buffer);
        int nameAndType = code.getItem(code.readUnsignedShort(at + 2));
        String member = code.readUTF8(nameAndType, buffer) + code.readUTF8(nameAndType + 2, buffer);
        if (type(owner).isPresent() && !has(owner, member)) {
          System.out.println(code.getClassName() + " needs " + owner + "." + member);
        }
      }
    }
  }

  private static boolean has(String owner, String member) {
    ClassNode type = type(owner).orElse(null);
    return type != null
        && (type.methods.stream().anyMatch(method -> member.equals(method.name + method.desc))
            || type.fields.stream().anyMatch(field -> member.equals(field.name + field.desc))
            || (!member.startsWith("<init>")
                && Stream.concat(Stream.ofNullable(type.superName), type.interfaces.stream())
                    .anyMatch(parent -> has(parent, member))));
  }

  private static Optional<ClassNode> type(String name) {
    return TYPES.computeIfAbsent(name, Linkage::read);
  }

  private static Optional<ClassNode> read(String name) {
    try (InputStream in = ClassLoader.getSystemResourceAsStream(name + ".class")) {
      if (in == null) {
        return Optional.empty();
      }
      ClassNode type = new ClassNode();
      new ClassReader(in).accept(type, ClassReader.SKIP_CODE);
      return Optional.of(type);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
