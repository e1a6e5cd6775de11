/*
 * OpenTelemetry's thread context (OTEP 4947). A program keeps, in the thread-local variable
 * `otel_thread_ctx_v1`, a pointer to the ids of the span that the thread works on. That changes all
 * the time, so the way from the thread pointer to the ids becomes part of the capture plan.
 */
#pragma once

#include "symbols/space.h"

/* What is known of one process image. The zero value is where it starts. */
struct context_finder {
	uint32_t generation;	  /* of the space, when its modules were searched */
	struct tls_access access; /* with the slot's address in the process */
	bool is_resolved;
	struct capture_read read; /* for CAPTURE_TRACE_CONTEXT */
};

/*
 * Cheap enough for each record: the loader may fill a slot long after it maps a library. Returns
 * true if `finder->read` has changed.
 */
bool context_finder_update(struct context_finder *finder, const struct space *space);

/* All zeros if the snapshot has none. */
struct trace_context trace_context_in(const struct snapshot *snapshot);
