#include "unwind/signal_frame.h"

#include <ucontext.h>

#include "unwind/target.h"

static void plan_interrupted_stack(struct walk *walk, uint64_t registers_address)
{
	/* The outermost signal frame is always at the top of the thread's alternate stack. */
	const struct capture_read read = {
		.start = {.base = CAPTURE_AT_ADDRESS,
			  .offset = registers_address + REG_RSP * sizeof(greg_t),
			  .dereferences = 1,
			  .then_add = {-STACK_RED_ZONE}},
		.length = walk->target->unwinder->options.stack_limit_bytes,
	};
	walk_plan_read(walk, PLAN_FOR_THREAD, CAPTURE_THIRD_STACK, &read);
}

enum step_result signal_frame_step(struct walk *walk, struct registers *caller)
{
	static const uint8_t slots[] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
					REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
					REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
	const uint64_t address =
		walk->registers.values[REGISTER_SP] + offsetof(ucontext_t, uc_mcontext.gregs);
	gregset_t saved;
	if (!snapshot_read(walk->snapshot, address, saved, sizeof saved))
		return STEP_OUT_OF_STACK;
	*caller = walk->registers;
	for (enum register_id id = 0; id < ARRAY_LENGTH(slots); id++)
		registers_set(caller, id, (uint64_t)saved[slots[id]]);

	uint64_t word;
	if (!stack_word(walk->snapshot, caller->values[REGISTER_SP], &word))
		plan_interrupted_stack(walk, address);
	return STEP_MOVED;
}
