#include "unwind/erlang.h"
#include "unwind/go.h"
#include "unwind/hotspot/stepper.h"

const struct runtime_stepper *const runtime_steppers[] = {
	&hotspot_stepper,
	&go_stepper,
	&erlang_stepper,
	NULL,
};
