/* A function's callers, found by reading all of its module. Addresses are the module's own. */
#pragma once

#include "symbols/module.h"
#include "trace/probes/probes.h"

/*
 * Adds the return addresses of the direct calls of a function's pieces. Fails if there may be other
 * callers, because a piece is exported, or its address is taken, or another function jumps to it.
 */
bool return_sites_find(struct module *module, const struct address_list *pieces,
		       struct address_list *sites);
