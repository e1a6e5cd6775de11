#include "cli/period.h"

void period_begin(struct period *period, uint64_t number, struct debug_server *debug_server)
{
	*period = (struct period){
		.number = number, .profile = profile_new(), .debug_server = debug_server};
}

static void late_names_free(struct late_names *names)
{
	if (names)
		free(names->items);
	free(names);
}

struct profile *period_end(struct period *period)
{
	struct profile *profile = period->profile;
	map_foreach (entry, &period->late_names)
		late_names_free(entry->pointer);
	map_free(&period->late_names);
	vector_foreach (frame, &period->bare_frames)
		module_release(frame->module);
	vector_free(&period->bare_frames);
	vector_free(&period->scratch);
	*period = (struct period){0};
	return profile;
}

static void name_native(struct period *period, const struct bare_frame *frame)
{
	const struct profile_module module = {module_path(frame->module),
					      module_build_id(frame->module)};
	struct frame_names names;
	module_name_address(frame->module, frame->address, &names);
	/* What was inlined into an interpreter's function is the interpreter's too. */
	if (jit_is_interpreter_code(module.path, names.frames[names.count - 1].function))
		for (uint32_t i = 0; i < names.count; i++)
			names.frames[i].role = ROLE_INTERPRETER;
	profile_name_location(period->profile, frame->id, &module, names.frames, names.count);
}

static void name_native_or_wait(struct period *period, const struct bare_frame *frame)
{
	name_native(period, frame);
	if (period->debug_server && module_lacks_debug_info(frame->module)) {
		module_retain(frame->module);
		vector_push(&period->bare_frames, *frame);
	}
}

void period_fetch_debug_files(struct period *period)
{
	vector_foreach (frame, &period->bare_frames)
		if (!module_lacks_debug_info(frame->module) ||
		    module_fetch_debug_info(frame->module, period->debug_server))
			name_native(period, frame);
}

static enum jit_naming name_generated(struct period *period, const struct image *image,
				      const struct late_name *late)
{
	struct frame_names names;
	const enum jit_naming naming = jit_name(image->jit, late->address, late->version, &names);
	profile_name_location(period->profile, late->id, NULL, names.frames, names.count);
	return naming;
}

static void name_generated_or_wait(struct period *period, const struct image *image,
				   const struct late_name *late)
{
	if (name_generated(period, image, late) == JIT_NAME_FINAL)
		return;
	struct map_entry *entry = map_insert(&period->late_names, image->serial);
	if (!entry->pointer)
		entry->pointer = alloc_zeroed(1, sizeof(struct late_names));
	vector_push((struct late_names *)entry->pointer, *late);
}

static location_id intern_frame(struct period *period, const struct image *image,
				const struct raw_frame *frame)
{
	struct location location = frame->location;
	if (location.kind == LOCATION_JIT)
		location.owner = image->serial;
	bool is_new;
	const location_id id = profile_intern_location(period->profile, &location, &is_new);
	if (!is_new)
		return id;
	switch (location.kind) {
	case LOCATION_MODULE:
		name_native_or_wait(period,
				    &(struct bare_frame){id, frame->module, location.address});
		break;
	case LOCATION_JIT:
		name_generated_or_wait(period, image,
				       &(struct late_name){id, location.address, location.version});
		break;
	case LOCATION_NAMED:
		profile_name_location(period->profile, id, NULL, &frame->name, 1);
		break;
	}
	return id;
}

stack_id period_intern_stack(struct period *period, struct image *image,
			     const struct raw_stack *stack)
{
	period->scratch.count = 0;
	vector_foreach (frame, &stack->frames)
		vector_push(&period->scratch, intern_frame(period, image, frame));
	const bool whole = stack->end == WALK_REACHED_ROOT && stack->frames.count;
	return profile_intern_stack(period->profile, period->scratch.items, period->scratch.count,
				    whole ? STACK_WHOLE : STACK_TRUNCATED);
}

thread_id period_intern_thread(struct period *period, const struct image *image,
			       struct thread *thread)
{
	if (thread->id_period != period->number) {
		const struct profile_thread description = {
			.pid = space_process(image->space)->pid,
			.tid = thread->tid,
			.process_name = image->name,
			.name = thread->runtime_name ? thread->runtime_name : thread->name,
		};
		thread->id = profile_intern_thread(period->profile, &description);
		thread->id_period = period->number;
	}
	return thread->id;
}

void period_rename(struct period *period, const struct image *image)
{
	struct late_names *names = map_get(&period->late_names, image->serial);
	for (size_t i = names ? names->count : 0; i-- > 0;)
		if (name_generated(period, image, &names->items[i]) == JIT_NAME_FINAL)
			vector_remove_unordered(names, i);
}

void period_forget(struct period *period, const struct image *image)
{
	late_names_free(map_get(&period->late_names, image->serial));
	map_remove(&period->late_names, image->serial);
}
