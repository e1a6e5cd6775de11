#include "unwind/cfi.h"
#include "unwind/plan.h"

struct unwinder {
	struct unwinder_options options;
};

struct runtime {
	const struct runtime_stepper *stepper;
	void *state; /* NULL until it is attached */
};

struct unwind_target {
	struct unwinder *unwinder;
	struct space *space;
	struct jit *jit;
	struct plans plans;
	VECTOR(struct runtime) runtimes;
	uint64_t attached_generation;
};

struct unwinder *unwinder_new(const struct unwinder_options *options)
{
	struct unwinder *unwinder = alloc_zeroed(1, sizeof *unwinder);
	unwinder->options = *options;
	return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
	free(unwinder);
}

struct unwind_target *unwind_target_new(struct unwinder *unwinder, struct space *space,
					struct jit *jit)
{
	struct unwind_target *target = alloc_zeroed(1, sizeof *target);
	*target = (struct unwind_target){unwinder, space, jit, .attached_generation = UINT64_MAX};
	for (size_t i = 0; unwinder->options.method == UNWIND_AUTO && runtime_steppers[i]; i++)
		vector_push(&target->runtimes, {.stepper = runtime_steppers[i]});
	return target;
}

void unwind_target_end_thread(struct unwind_target *target, pid_t tid)
{
	plans_end_thread(&target->plans, tid);
	vector_foreach (runtime, &target->runtimes)
		if (runtime->state && runtime->stepper->end_thread)
			runtime->stepper->end_thread(runtime->state, tid);
}

void unwind_target_free(struct unwind_target *target)
{
	if (!target)
		return;
	vector_foreach (runtime, &target->runtimes)
		if (runtime->state)
			runtime->stepper->release(runtime->state);
	vector_free(&target->runtimes);
	plans_free(&target->plans);
	free(target);
}

void walk_emit_address(struct walk *walk)
{
	const uint64_t address = walk->registers.values[REGISTER_PC] - !walk->pc_is_exact;
	const struct mapping *mapping = space_find(walk->space, address);
	struct raw_frame frame = {.module = mapping ? mapping->module : NULL};
	if (frame.module)
		frame.location = (struct location){LOCATION_MODULE, module_id(frame.module),
						   address - mapping->bias};
	else
		frame.location = (struct location){
			LOCATION_JIT, space_image(walk->space), address,
			jit_locate(walk->target->jit, address, walk->snapshot->time_ns, 0)};
	vector_push(&walk->stack->frames, frame);
}

void walk_emit_named(struct walk *walk, const struct frame_name *name, uint64_t hash)
{
	vector_push(&walk->stack->frames,
		    {.location = {.kind = LOCATION_NAMED, .address = hash}, .name = *name});
}

void walk_plan_read(struct walk *walk, enum plan_scope scope, enum capture_slot slot,
		    const struct capture_read *read)
{
	const struct unwinder_options *options = &walk->target->unwinder->options;
	const struct plan_change change = {space_image(walk->space),
					   scope == PLAN_FOR_THREAD ? walk->snapshot->tid : 0, slot,
					   *read};
	if (plans_set(&walk->target->plans, &change) && options->change_plan)
		options->change_plan(options->context, &change);
}

static void free_rules(void *rules)
{
	map_foreach (entry, (struct map *)rules)
		free(entry->pointer);
	map_free(rules);
	free(rules);
}

static const struct rule *find_rule(struct module *module, uint64_t address)
{
	if (!module_attachment(module))
		module_attach(module, alloc_zeroed(1, sizeof(struct map)), free_rules);
	struct map_entry *entry = map_insert(module_attachment(module), address);
	if (!entry->pointer) {
		Dwarf_Frame *row = NULL;
		const struct rule rule = cfi_find_rule(module, address, &row);
		free(row);
		entry->pointer = alloc_copy(&rule, sizeof rule);
	}
	return entry->pointer;
}

static enum step_result step(struct walk *walk)
{
	vector_foreach (runtime, &walk->target->runtimes) {
		const enum step_result result =
			runtime->state ? runtime->stepper->step(runtime->state, walk)
				       : STEP_DECLINED;
		if (result != STEP_DECLINED)
			return result;
	}
	walk_emit_address(walk);
	const struct raw_frame *frame = &walk->stack->frames.items[walk->stack->frames.count - 1];
	if (!frame->module)
		return STEP_NO_RULE;
	const struct rule *rule = find_rule(frame->module, frame->location.address);
	if (rule->kind != RULE_OFFSETS)
		return rule->kind == RULE_ROOT ? STEP_REACHED_ROOT : STEP_NO_RULE;
	struct registers caller = {0};
	const enum step_result result = rule_apply(rule, walk->snapshot, &walk->registers, &caller);
	if (result != STEP_MOVED)
		return result == STEP_DECLINED ? STEP_NO_RULE : result;
	walk->registers = caller;
	walk->pc_is_exact = false;
	return STEP_MOVED;
}

static enum step_result recover(struct walk *walk, enum step_result failure)
{
	vector_foreach (runtime, &walk->target->runtimes) {
		if (!runtime->state || !runtime->stepper->recover)
			continue;
		const enum step_result result = runtime->stepper->recover(runtime->state, walk);
		if (result != STEP_DECLINED)
			return result;
	}
	return failure;
}

void unwind_snapshot(struct unwind_target *target, const struct snapshot *snapshot,
		     struct raw_stack *stack)
{
	const struct unwinder_options *options = &target->unwinder->options;
	struct walk walk = {target, target->space, snapshot, stack, snapshot->registers, true};
	stack->frames.count = 0;
	stack->thread_name = NULL;
	vector_foreach (runtime, &target->runtimes) {
		if (!runtime->state &&
		    target->attached_generation != space_generation(target->space))
			runtime->state = runtime->stepper->attach(target->space, options->notes);
		if (runtime->state && runtime->stepper->begin)
			runtime->stepper->begin(runtime->state, &walk);
	}
	target->attached_generation = space_generation(target->space);

	enum step_result result = STEP_MOVED;
	for (uint32_t i = 0; result == STEP_MOVED && i < options->max_depth; i++) {
		result = step(&walk);
		if (result == STEP_NO_RULE || result == STEP_OUT_OF_STACK)
			result = recover(&walk, result);
	}
	stack->end = result == STEP_REACHED_ROOT   ? WALK_REACHED_ROOT
		     : result == STEP_MOVED	   ? WALK_TOO_DEEP
		     : result == STEP_OUT_OF_STACK ? WALK_OUT_OF_STACK
						   : WALK_NO_RULE;
}
