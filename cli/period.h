/*
 * A profile that is being filled, with the JIT frames in it whose names may still arrive. Native
 * and runtime-named frames are named when they are first seen.
 */
#pragma once

#include "cli/images.h"
#include "symbols/debug_server.h"

struct late_name {
	location_id id;
	uint64_t address, version;
};

struct late_names VECTOR_OF(struct late_name);

/* A native frame whose module's debug file may yet be fetched. */
struct bare_frame {
	location_id id;
	struct module *module; /* retained */
	uint64_t address;
};

struct period {
	uint64_t number; /* from 1 */
	struct profile *profile;
	struct debug_server *debug_server; /* or NULL */
	struct map late_names;		   /* by the image's serial */
	VECTOR(struct bare_frame) bare_frames;
	VECTOR(location_id) scratch;
};

void period_begin(struct period *period, uint64_t number, struct debug_server *debug_server);

/* Names frames again from the debug files that the server has. This may take many seconds. */
void period_fetch_debug_files(struct period *period);

/* Gives up the profile, with the names that it has by now. */
struct profile *period_end(struct period *period);

stack_id period_intern_stack(struct period *period, struct image *image,
			     const struct raw_stack *stack);
thread_id period_intern_thread(struct period *period, const struct image *image,
			       struct thread *thread);

/* Asks again for the image's JIT names that were not final. */
void period_rename(struct period *period, const struct image *image);
void period_forget(struct period *period, const struct image *image);
