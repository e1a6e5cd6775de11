/*
 * Debug files from the debuginfod servers in DEBUGINFOD_URLS. The library, which brings HTTP and
 * TLS with it, is loaded at the first request. A server that stalls is not asked again, and all
 * requests together have a limit of time; what has arrived stays in debuginfod's cache.
 */
#pragma once

#include "symbols/debug_files.h"

struct debug_server;

/* NULL unless DEBUGINFOD_URLS is set. */
struct debug_server *debug_server_new(struct notes *notes);
void debug_server_free(struct debug_server *server);

/* May take seconds. `owner` is the module that needs the file, for the notes. */
struct debug_file debug_server_fetch(struct debug_server *server, const struct build_id *id,
				     const char *owner);
