/* spans SECONDS: publishes OpenTelemetry thread context (OTEP 4947). checkout() runs inside
 * span 1111111111111111, search() inside 2222222222222222, housekeeping() inside none.
 * Link with -rdynamic so that the variable is exported. */
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "program.h"

struct thread_context {
	uint8_t trace_id[16], span_id[8], valid, flags;
	uint16_t attributes_size;
};

__thread struct thread_context *volatile otel_thread_ctx_v1;
static volatile uint64_t sink;

static inline __attribute__((always_inline)) void spin(void)
{
	for (int i = 0; i < 3000000; i++)
		sink += i;
}

NOINLINE void checkout(void)
{
	spin();
}
NOINLINE void search(void)
{
	spin();
}
NOINLINE void housekeeping(void)
{
	spin();
}

static void in_span(uint8_t id, void (*work)(void))
{
	struct thread_context context = {.valid = 1, .flags = 1};
	memset(context.trace_id, 0xab, sizeof context.trace_id);
	memset(context.span_id, id, sizeof context.span_id);
	atomic_signal_fence(memory_order_seq_cst);
	otel_thread_ctx_v1 = &context;
	work();
	otel_thread_ctx_v1 = NULL;
}

int main(int argc, char **argv)
{
	for (time_t end = time(NULL) + (argc > 1 ? atoi(argv[1]) : 2); time(NULL) <= end;) {
		in_span(0x11, checkout);
		in_span(0x22, search);
		housekeeping();
	}
	return 0;
}
