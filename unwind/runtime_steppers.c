#include "unwind/hotspot/stepper.h"

const struct runtime_stepper *const runtime_steppers[] = {
	&hotspot_stepper,
	NULL,
};
