#include "unwind/walk.h"

const struct runtime_stepper *const runtime_steppers[] = {
	NULL,
};
