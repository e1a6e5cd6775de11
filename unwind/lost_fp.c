#include "unwind/lost_fp.h"

#include "unwind/steppers.h"
#include "unwind/target.h"

enum { MOST_STUB_INSTRUCTIONS = 4, MOST_TRIALS = 16, MOST_TRIAL_FRAMES = 256 };

enum callee { CALLEE_NONE, CALLEE_OTHER, CALLEE_UNKNOWN, CALLEE_THIS };

/* Where a call to `target` arrives, past a PLT stub or a function that only jumps on. */
static uint64_t pass_stub(const struct walk *walk, uint64_t target)
{
	struct sites *sites = &walk->target->sites;
	struct machine machine = machine_at(target);
	struct code code;
	if (!sites_find_code(sites, target, &code))
		return target;
	for (int i = 0; i < MOST_STUB_INSTRUCTIONS; i++) {
		const struct flow flow = machine_run(&machine, sites->decoder, &code);
		if (flow.kind == FLOW_JUMP)
			return flow.target;
		if (flow.kind == FLOW_JUMP_THROUGH_SLOT)
			space_read(walk->space, flow.target, &target, sizeof target);
		if (flow.kind != FLOW_NEXT)
			break;
	}
	return target;
}

/* What was called by the call that `address` would return from. */
static enum callee callee_before(const struct walk *walk, uint64_t address, uint64_t entry)
{
	struct code code;
	uint64_t target;
	if (!sites_find_code(&walk->target->sites, address - 1, &code))
		return CALLEE_NONE;
	switch (code_call_before(&code, address, &target)) {
	case CALL_DIRECT:
		return target == entry || pass_stub(walk, target) == entry ? CALLEE_THIS
									   : CALLEE_OTHER;
	case CALL_INDIRECT:
		return CALLEE_UNKNOWN;
	default:
		return CALLEE_NONE;
	}
}

/* Whether the frames above this rbp fit together. Those that earlier calls left behind do not. */
static bool leads_on(const struct walk *walk, uint64_t fp)
{
	struct walk trial = *walk;
	registers_set(&trial.registers, REGISTER_FP, fp);
	for (int i = 0; i < MOST_TRIAL_FRAMES; i++) {
		struct place place;
		if (!sites_find(&walk->target->sites, trial.registers.values[REGISTER_PC],
				trial.pc_is_exact, &place) ||
		    (place.site->rule.base == REGISTER_FP &&
		     !registers_has(&trial.registers, REGISTER_FP)))
			return false;
		const enum step_result result = steppers_step(&trial, &place);
		if (result != STEP_MOVED)
			return result == STEP_REACHED_ROOT;
	}
	return true;
}

/* The lowest rbp from `fp` up whose return address follows a call of that kind, or 0. */
static uint64_t search(const struct walk *walk, uint64_t fp, uint64_t entry, enum callee wanted)
{
	int trials = 0;
	for (uint64_t word; trials < MOST_TRIALS && stack_word(walk->snapshot, fp + 8, &word);
	     fp += 8) {
		if (callee_before(walk, word, entry) != wanted)
			continue;
		trials++;
		if (leads_on(walk, fp))
			return fp;
	}
	return 0;
}

void lost_fp_recover(struct walk *walk, const struct place *place)
{
	struct unwind_target *target = walk->target;
	const struct entry_analysis *analysis = sites_analyse_entry(&target->sites, place);
	uint64_t fp = walk->registers.values[REGISTER_SP] + (uint64_t)analysis->fp_distance;
	if (analysis->fp_knowledge == FP_UNRELATED)
		return;
	if (analysis->fp_knowledge == FP_AT_LEAST) {
		if (target->is_searching)
			return;
		const uint64_t entry = place->pc + (uint64_t)analysis->entry_distance;
		target->is_searching = true;
		const uint64_t proven = search(walk, fp, entry, CALLEE_THIS);
		fp = proven ? proven : search(walk, fp, entry, CALLEE_UNKNOWN);
		target->is_searching = target->sp_is_rough = false;
	}
	if (fp)
		registers_set(&walk->registers, REGISTER_FP, fp);
}
