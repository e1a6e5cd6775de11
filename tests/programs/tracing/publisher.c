/*
 * A library that publishes OpenTelemetry thread context. -DBALLAST=BYTES makes its thread-local
 * block too large to lie at a fixed offset when it is loaded late.
 */
#include <stdint.h>
#include <string.h>

#ifndef BALLAST
#define BALLAST 24
#endif

struct thread_context {
	uint8_t trace_id[16], span_id[8], valid, flags;
	uint16_t attributes_size;
};

__thread _Alignas(64) char ballast[BALLAST] = {1};
__thread struct thread_context *volatile otel_thread_ctx_v1;

void in_span(uint8_t id, uint8_t valid, void (*work)(void));

void in_span(uint8_t id, uint8_t valid, void (*work)(void))
{
	struct thread_context context = {.valid = valid};
	memset(context.trace_id, 0xab, sizeof context.trace_id);
	memset(context.span_id, id, sizeof context.span_id);
	__asm__ volatile("" : : "r"(&context) : "memory");
	otel_thread_ctx_v1 = &context;
	work();
	otel_thread_ctx_v1 = NULL;
}
