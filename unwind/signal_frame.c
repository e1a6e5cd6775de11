#include "unwind/signal_frame.h"

#include <ucontext.h>

#include "unwind/target.h"

/* The copy is made for every later sample, also outside the handler, so it starts small. */
enum { FIRST_COPY_BYTES = 16384, COPY_GROWTH = 8 };

static struct capture_read planned_read(const struct walk *walk)
{
	return plans_get(&walk->target->plans, walk->snapshot->tid, CAPTURE_SIGNAL_STACK);
}

static void plan_interrupted_stack(struct walk *walk, uint64_t registers_address)
{
	/* The outermost signal frame is always at the top of the thread's alternate stack. */
	struct capture_read read = planned_read(walk);
	read.start = (struct capture_address){
		.base = CAPTURE_AT_ADDRESS,
		.offset = registers_address + REG_RSP * sizeof(greg_t),
		.dereferences = 1,
		.then_add = {-STACK_RED_ZONE},
	};
	read.length = read.length ? read.length : FIRST_COPY_BYTES;
	walk_plan_read(walk, PLAN_FOR_THREAD, CAPTURE_SIGNAL_STACK, &read);
}

void signal_frame_copy_more(struct walk *walk)
{
	const uint32_t limit = walk->target->unwinder->options.stack_limit_bytes;
	struct capture_read read = planned_read(walk);
	if (walk->snapshot->ranges[CAPTURE_SIGNAL_STACK].size < read.length)
		return;
	read.length = read.length < limit / COPY_GROWTH ? read.length * COPY_GROWTH : limit;
	walk_plan_read(walk, PLAN_FOR_THREAD, CAPTURE_SIGNAL_STACK, &read);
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

	const struct memory_range *own = &walk->snapshot->ranges[CAPTURE_STACK];
	if (caller->values[REGISTER_SP] - own->address >= own->size) {
		plan_interrupted_stack(walk, address);
		walk->target->left_signal_stack = true;
	}
	return STEP_MOVED;
}
