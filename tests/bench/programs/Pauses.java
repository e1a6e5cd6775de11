import java.util.Arrays;

/** Pauses SECONDS DEPTH HZ: what pauses.c measures, in compiled Java code. */
public class Pauses {
    static final long SHORTEST_GAP_NS = 3000;
    static final long[] GAPS = new long[1 << 20];
    static int count;
    static long sink;

    static void watch(long nanoseconds) {
        count = 0;
        for (long last = System.nanoTime(), end = last + nanoseconds, now; last < end; last = now) {
            for (int i = 0; i < 300; i++) sink = sink * 31 + i;
            now = System.nanoTime();
            if (now - last > SHORTEST_GAP_NS && count < GAPS.length) GAPS[count++] = now - last;
        }
    }

    static void descend(int depth, long nanoseconds) {
        if (depth > 1) descend(depth - 1, nanoseconds);
        else watch(nanoseconds);
    }

    public static void main(String[] args) {
        double seconds = Double.parseDouble(args[0]);
        int depth = Integer.parseInt(args[1]);
        for (int i = 0; i < 1000; i++) descend(depth, 500_000);
        descend(depth, (long) (seconds * 1e9));
        Arrays.sort(GAPS, 0, count);
        int rank = (int) (seconds * Integer.parseInt(args[2]) / 2);
        System.out.println("median_pause_us=" + (rank < count ? GAPS[count - 1 - rank] / 1e3 : 0));
    }
}
