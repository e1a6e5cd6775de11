/** Callback LIBRARY SECONDS: Java calls C (callback.c), which calls Java, which calls C again, where
 *  nearly all the time is spent. */
public class Callback {
    static native void outward();
    static native void burn();

    static void inward() { burn(); }

    public static void main(String[] args) {
        System.load(args[0]);
        long end = System.nanoTime() + (long) (Double.parseDouble(args[1]) * 1e9);
        while (System.nanoTime() < end) outward();
    }
}
