import java.io.PrintWriter;

/** Sources COUNT: writes that many source files, with generics, lambdas and inner classes that refer
 *  to one another, for javac to compile. */
public class Sources {
    static final String[] METHODS = {
        "<K extends Comparable<K>> Map<K, List<T>> group#(Function<? super T, K> key) {"
            + " return items.stream().filter(Objects::nonNull).collect(Collectors.groupingBy(key)); }",
        "String describe#(int n) { StringBuilder out = new StringBuilder();"
            + " for (T item : items) switch (n++ % 3) { case 0: out.append(\"<\" + item + n); break;"
            + " case 1: out.append(new OTHER<T>().items.size()); default: n *= 2; } return \"\" + out; }",
        "Comparator<T> order#(final long bias) { return new Comparator<T>() {"
            + " public int compare(T a, T b) { return Long.compare(a.hashCode() + bias, b.hashCode()); } }; }",
        "int read#(String name) { try (java.io.Reader in = new java.io.FileReader(name)) {"
            + " return in.read(); } catch (java.io.IOException | RuntimeException e) { return -1; }"
            + " finally { items.clear(); } }",
    };

    public static void main(String[] args) throws Exception {
        int count = Integer.parseInt(args[0]);
        for (int i = 0; i < count; i++) {
            try (PrintWriter out = new PrintWriter("Unit" + i + ".java")) {
                out.println("import java.util.*; import java.util.function.*; import java.util.stream.*;");
                out.println("class Unit" + i + "<T> { final List<T> items = new ArrayList<>();");
                for (int j = 0; j < 3 * METHODS.length; j++)
                    out.println(METHODS[j % METHODS.length].replace("#", "" + j)
                        .replace("OTHER", "Unit" + (i * 7 + j) % count));
                out.println("}");
            }
        }
    }
}
