import java.util.concurrent.locks.LockSupport;

/** Virtual SECONDS: two virtual threads that compute in turn. `fresh` never waits, so all of its
 *  frames are on its carrier's stack. `resumed` has waited below 40 frames, most of which then stay
 *  frozen in the heap. Needs JDK 21. */
public class Virtual {
    static long sink;

    static void spin(long nanoseconds) {
        for (long end = System.nanoTime() + nanoseconds; System.nanoTime() < end;)
            for (int i = 0; i < 10000; i++) sink = sink * 31 + i;
    }

    static void fresh(long nanoseconds) { spin(nanoseconds); }

    static void resumed(long nanoseconds) {
        LockSupport.parkNanos(1_000_000);
        spin(nanoseconds);
    }

    static void descend(int depth, long nanoseconds) {
        if (depth > 0) descend(depth - 1, nanoseconds);
        else resumed(nanoseconds);
    }

    public static void main(String[] args) throws Exception {
        long each = (long) (Double.parseDouble(args[0]) * 1e9 / 2);
        Thread.startVirtualThread(() -> fresh(each)).join();
        Thread.startVirtualThread(() -> descend(40, each)).join();
    }
}
