import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Blocked: threads named "blocked-..." that wait for ever, each in its own way, below interpreted,
 *  compiled, inlined and deoptimized frames. Prints "ready" when they all do. */
public class Blocked {
    static final Object HELD = new Object();
    static final List<Thread> threads = new ArrayList<>();
    static volatile int sink;

    interface Wait { void run() throws Exception; }

    static void inner(Wait wait) throws Exception { wait.run(); }
    static void middle(Wait wait) throws Exception { inner(wait); }
    static void outer(Wait wait, int depth) throws Exception {
        if (depth > 0)
            outer(wait, depth - 1);
        else
            middle(wait);
    }

    /** Code compiled while this has no subclass is thrown away when one is loaded. */
    static class Lone { int value() { return 1; } }
    static class Late extends Lone { @Override int value() { return 2; } }
    static Lone lone = new Lone();

    static void optimist(Wait wait) throws Exception {
        sink += lone.value();
        wait.run();
        sink += lone.value();
    }

    /** Its initializer runs below the VM's own frames. */
    static class Initializer {
        static { park(); }
        static void touch() {}
    }

    static void park() {
        for (;;) LockSupport.park();
    }

    static void start(String name, Wait wait) {
        Thread thread = new Thread(() -> {
            try {
                outer(wait, 3);
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, "blocked-" + name);
        threads.add(thread);
        thread.start();
    }

    static boolean isWaiting(Thread thread) {
        StackTraceElement[] stack = thread.getStackTrace();
        if (stack.length == 0) return false;
        String top = stack[0].getMethodName();
        return thread.getState() == Thread.State.BLOCKED
            || stack[0].isNativeMethod() && top.matches("(?i)(sleep|wait|park|(socket)?accept).*");
    }

    public static void main(String[] args) throws Exception {
        // Three kinds of callee, so that the compiled callers expect any.
        Wait[] brief = {() -> sink++, () -> sink--, () -> sink ^= 1};
        for (int i = 0; i < 30000; i++) {
            outer(brief[i % 3], 3);
            optimist(brief[i % 3]);
        }
        ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        synchronized (HELD) {
            start("in-sleep-with-a-long-name", () -> Thread.sleep(Long.MAX_VALUE));
            start("in-park", Blocked::park);
            start("in-accept", server::accept);
            start("in-initializer", () -> Initializer.touch());
            start("deoptimized", () -> optimist(Blocked::park));
            start("in-wait", () -> {
                synchronized (threads) { threads.wait(); }
            });
            start("on-monitor", () -> {
                synchronized (HELD) { sink++; }
            });
            for (Thread thread : threads)
                while (!isWaiting(thread)) Thread.sleep(10);
            lone = (Lone) Class.forName("Blocked$Late").getDeclaredConstructor().newInstance();
            Thread.currentThread().setName("m\u00e4in-\u4e3b-\ud83d\ude00");
            System.out.println("ready");
            park();
        }
    }
}
