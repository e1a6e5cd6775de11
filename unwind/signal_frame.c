#include "unwind/signal_frame.h"

#include <ucontext.h>

enum step_result signal_frame_step(const struct walk *walk, struct registers *caller)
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
	return STEP_MOVED;
}
