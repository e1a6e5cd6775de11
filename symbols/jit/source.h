/*
 * One perf map or jitdump, followed while it is written: each look takes in what is new, and starts
 * over if the file was rewritten. The caller knows when the news cannot yet have been there, and
 * dates it. The zero value is a perf map with no file yet.
 */
#pragma once

#include "base/notes.h"
#include "symbols/jit/jitdump.h"
#include "symbols/jit/perf_map.h"
#include "trace/record.h"

struct jit_source {
	enum jit_file_kind kind;
	char *path; /* NULL until there is a file */
	int fd;	    /* -1 once it is closed */
	struct code_log log;
	uint64_t offset;	   /* of the next byte to read */
	uint64_t bytes_read;	   /* in all, over every rewrite */
	uint64_t fingerprint;	   /* of the first and last bytes before `offset` */
	uint64_t modified_unix_ns; /* at the last look */
	struct buffer unparsed;	   /* half a line or record */
	bool last_line_taken;
	struct perf_map_parser map_parser;
	struct jitdump_parser dump_parser;
};

/* Follows this file, in the place of any earlier one, from `time_ns` on. It takes over `fd`. */
void jit_source_open(struct jit_source *source, const char *path, int fd, uint64_t time_ns);

/* Ignores the file's first `size` bytes, unless it is rewritten. */
void jit_source_skip(struct jit_source *source, uint64_t size, uint64_t modified_unix_ns);

/* Reads up to `size`, which the file had when it was last modified at `modified_unix_ns`. */
void jit_source_read(struct jit_source *source, uint64_t size, uint64_t modified_unix_ns,
		     uint64_t time_ns);

/* Reads all that the file has now. */
void jit_source_catch_up(struct jit_source *source, uint64_t time_ns);

/* Takes a last line that has no newline. If the line goes on after all, that one wins. */
void jit_source_take_last_line(struct jit_source *source, uint64_t time_ns);

/* Says what was wrong with the file. */
void jit_source_add_notes(const struct jit_source *source, struct notes *notes);

/* Keeps the log, and reads no more. */
void jit_source_close(struct jit_source *source);
void jit_source_free(struct jit_source *source);
