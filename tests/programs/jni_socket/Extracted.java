import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;

/** Extracted LIBRARY ROUNDS: copies the JNI library to a temporary file, loads it and deletes it,
 *  as Netty does with its native transport. Then each round sends 64 bytes through it. */
public class Extracted {
    static native void exchange();

    static void talk(int rounds) {
        for (int i = 0; i < rounds; i++) exchange();
    }

    public static void main(String[] args) throws Exception {
        Path copy = Paths.get("extracted-copy.so").toAbsolutePath();
        Files.copy(Paths.get(args[0]), copy);
        System.load(copy.toString());
        Files.delete(copy);
        talk(Integer.parseInt(args[1]));
    }
}
