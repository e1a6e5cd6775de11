import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;

/** Foreign SECONDS: calls libc's qsort, which calls compare, which spends its time both in Java and
 *  in the VM. Needs JDK 22. */
public class Foreign {
    static long sink;

    static int compare(MemorySegment left, MemorySegment right) {
        sink += new Throwable().hashCode();
        return 0;
    }

    public static void main(String[] args) throws Throwable {
        Linker linker = Linker.nativeLinker();
        MethodHandle qsort = linker.downcallHandle(linker.defaultLookup().find("qsort").get(),
            FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG, JAVA_LONG, ADDRESS));
        FunctionDescriptor type = FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS);
        MemorySegment upcall = linker.upcallStub(
            MethodHandles.lookup().findStatic(Foreign.class, "compare", type.toMethodType()), type,
            Arena.global());
        MemorySegment numbers = Arena.global().allocate(JAVA_INT, 100);
        long end = System.nanoTime() + (long) (Double.parseDouble(args[0]) * 1e9);
        while (System.nanoTime() < end) qsort.invokeExact(numbers, 100L, 4L, upcall);
    }
}
