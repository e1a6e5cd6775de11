/*
 * A walk in progress, as a stepper sees it. For each frame the steppers are asked in turn; the one
 * that knows the frame emits it and moves the registers to its caller.
 */
#pragma once

#include "unwind/unwinder.h"

struct walk {
	struct unwind_target *target;
	struct space *space;
	const struct snapshot *snapshot;
	struct raw_stack *stack;
	struct registers registers; /* of the frame to be stepped */
	bool pc_is_exact;	    /* the frame was interrupted, so its pc is no return address */
};

enum step_result {
	STEP_DECLINED, /* nothing was changed: ask the next stepper */
	STEP_MOVED,
	STEP_REACHED_ROOT,
	STEP_NO_RULE,
	STEP_OUT_OF_STACK,
};

/* A stepper for a runtime that describes its own frames. It goes before the general ones. */
struct runtime_stepper {
	/*
	 * Returns the stepper's state, or NULL if the image does not have this runtime. Until it
	 * succeeds it is called again whenever the mappings have changed.
	 */
	void *(*attach)(struct space *space, struct notes *notes);
	/* Before each walk. Optional, like `recover` and `end_thread`. */
	void (*begin)(void *state, struct walk *walk);
	enum step_result (*step)(void *state, struct walk *walk);
	/* After a frame that no stepper could leave: STEP_MOVED if it knows where to go on. */
	enum step_result (*recover)(void *state, struct walk *walk);
	void (*end_thread)(void *state, pid_t tid);
	void (*release)(void *state);
};

/* Ends with NULL. They take part only under UNWIND_AUTO. */
extern const struct runtime_stepper *const runtime_steppers[];

/* Emits the current frame by its address, to be named from its module or the JIT's files. */
void walk_emit_address(struct walk *walk);

/* Emits a frame that the stepper has named. `hash` is frame_name_hash(name), kept with the name. */
void walk_emit_named(struct walk *walk, const struct frame_name *name, uint64_t hash);

/* Goes on at a return address, knowing no callee-saved register. Returns STEP_MOVED. */
enum step_result walk_move_to(struct walk *walk, uint64_t pc, uint64_t sp);

enum plan_scope { PLAN_FOR_PROCESS, PLAN_FOR_THREAD };

/* Has later snapshots carry this memory. Asking again for the same is cheap. */
void walk_plan_read(struct walk *walk, enum plan_scope scope, enum capture_slot slot,
		    const struct capture_read *read);
