/*
 * OpenTelemetry's process context (OTEP 4719): a mapping named OTEL_CTX whose header points to a
 * protobuf with the program's resource attributes. prof takes the name of the service from it.
 */
#pragma once

#include "symbols/space.h"

/* The caller frees these. They are NULL if there is no name, or it is being changed right now. */
char *process_context_read_service(const struct space *space);
char *process_context_parse_service(struct reader payload);
