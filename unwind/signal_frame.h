/*
 * The frame that the kernel pushes for a signal handler holds every register of the interrupted
 * code. If the handler runs on an alternate stack, that code's stack is not in the snapshot, and
 * the thread's plan is widened to have it from then on.
 */
#pragma once

#include "unwind/walk.h"

/* For a frame at the handler's return trampoline. The caller's pc is exact. */
enum step_result signal_frame_step(struct walk *walk, struct registers *caller);

/* For a walk that ran out of the interrupted stack. */
void signal_frame_copy_more(struct walk *walk);
