/*
 * The frame that the kernel pushes for a signal handler holds every register of the interrupted
 * code. If the handler runs on an alternate stack, the snapshot has that code's stack as well.
 */
#pragma once

#include "unwind/walk.h"

/* For a frame at the handler's return trampoline. The caller's pc is exact. */
enum step_result signal_frame_step(const struct walk *walk, struct registers *caller);
