import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.function.LongUnaryOperator;
import java.util.zip.CRC32;

/** Steady WORK...: prints "ready" when warm, and then does each kind of work in turn until it is
 *  killed. Every method here has one caller (but for recursion), so a dropped or invented frame
 *  shows: Steady.A_B_C is only ever called by Steady.A_B, and Steady.A by Steady.work. */
public class Steady {
    static long sink;

    // Little but prologues and epilogues.
    static long calls(int n) { return calls_fibonacci(n); }
    static long calls_fibonacci(int n) {
        return n < 2 ? calls_fibonacci_leaf(n) : calls_fibonacci(n - 1) + calls_fibonacci(n - 2);
    }
    static long calls_fibonacci_leaf(int n) { return n + 1; }

    // Through vtable and itable stubs.
    interface Shape { long megamorphic_area(long x); }
    abstract static class Base implements Shape { abstract long megamorphic_side(long x); }
    static class One extends Base {
        public long megamorphic_area(long x) { return x + 1; }
        long megamorphic_side(long x) { return x ^ 1; }
    }
    static class Two extends Base {
        public long megamorphic_area(long x) { return x + 2; }
        long megamorphic_side(long x) { return x ^ 2; }
    }
    static class Three extends Base {
        public long megamorphic_area(long x) { return x + 3; }
        long megamorphic_side(long x) { return x ^ 3; }
    }
    static final Base[] BASES = {new One(), new Two(), new Three()};
    static final Shape[] SHAPES = {new Three(), new One(), new Two()};

    static long megamorphic(int n) {
        long x = 0;
        for (int i = 0; i < n; i++)
            x = SHAPES[i % 3].megamorphic_area(BASES[i % 3].megamorphic_side(x));
        return x;
    }

    // In hand-written stubs, and in leaf calls to the VM.
    static final byte[] FROM = new byte[4096], TO = new byte[4096];
    static final CRC32 CRC = new CRC32();

    static long intrinsics(int n) {
        long x = 0;
        for (int i = 0; i < n; i++)
            x += intrinsics_copy(i) + intrinsics_checksum() + intrinsics_math(i) + intrinsics_time();
        return x;
    }
    static long intrinsics_copy(int i) { System.arraycopy(FROM, 0, TO, i % 7, 4000); return TO[9]; }
    static long intrinsics_checksum() { CRC.update(FROM, 0, 2048); return CRC.getValue(); }
    static long intrinsics_math(int i) { return (long) (Math.sin(i) + Math.pow(i, 1.1)); }
    static long intrinsics_time() { return System.nanoTime(); }

    // In the allocator and the collector's barriers.
    static final Object[] KEPT = new Object[1 << 14];

    static long garbage(int n) {
        for (int i = 0; i < n; i++) garbage_store(i * 7919 % KEPT.length);
        return n;
    }
    static void garbage_store(int i) { KEPT[i] = new Object[] {garbage_store_make(i)}; }
    static Object garbage_store_make(int i) { return new long[i % 16]; }

    // Between frames, while the JVM looks for a handler.
    static long exceptions(int n) {
        for (int i = 0; i < n; i++) {
            try {
                exceptions_descend(3);
            } catch (IllegalStateException expected) {
                sink++;
            }
        }
        return n;
    }
    static void exceptions_descend(int depth) {
        if (depth == 0) throw new IllegalStateException();
        exceptions_descend(depth - 1);
    }

    // Through hidden classes and method handle adapters.
    static MethodHandle handle;
    static final LongUnaryOperator LAMBDA = Steady::handles_lambda;

    static long handles(int n) throws Throwable {
        long x = 0;
        for (int i = 0; i < n; i++) x = LAMBDA.applyAsLong((long) handle.invokeExact(x));
        return x;
    }
    static long handles_target(long x) { return x * 31 + 1; }
    static long handles_lambda(long x) {
        for (int i = 0; i < 8; i++) x = (x ^ (x >>> 29)) * 0xbf58476d1ce4e5b9L;
        return x;
    }

    static long work(String kind) throws Throwable {
        switch (kind) {
        case "calls": return calls(22);
        case "megamorphic": return megamorphic(20000);
        case "intrinsics": return intrinsics(500);
        case "garbage": return garbage(4000);
        case "exceptions": return exceptions(50);
        case "handles": return handles(8000);
        default: throw new IllegalArgumentException(kind);
        }
    }

    public static void main(String[] kinds) throws Throwable {
        handle = MethodHandles.lookup().findStatic(Steady.class, "handles_target",
            MethodType.methodType(long.class, long.class));
        long warm = System.nanoTime() + 500_000_000L;
        for (boolean isReady = false;;) {
            for (String kind : kinds) sink += work(kind);
            if (!isReady && System.nanoTime() > warm) {
                isReady = true;
                System.out.println("ready");
            }
        }
    }
}
