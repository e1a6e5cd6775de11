/* What a run measures, and the facts that travel with an event from the worker to the outputs. */
#pragma once

#include <stdint.h>

enum event_kind { EVENT_CPU, EVENT_WALL, EVENT_SOCKET };
enum engine_kind { ENGINE_PTRACE, ENGINE_PERF };

struct socket_call {
	const char *operation; /* the system call's name */
	const char *peer;      /* "127.0.0.1:80", "[::1]:80", "unix:/run/a.sock", or "" */
	uint64_t duration_ns;
	uint64_t bytes;
	int32_t error; /* an errno, or 0 */
};

/* OpenTelemetry's ids, in W3C byte order. All zeros is no span. */
struct trace_context {
	uint8_t trace_id[16];
	uint8_t span_id[8];
};
