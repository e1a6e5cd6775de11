/*
 * Reads a jitdump, the binary format of perf's jitdump-specification.txt: a header, then records
 * that load code, move it, or give the source lines of the next load. Records carry their own
 * times, so it does not matter how late they are written. The file arrives in pieces.
 */
#pragma once

#include "symbols/jit/code_log.h"

/* The zero value is ready for the start of a file. */
struct jitdump_parser {
	bool has_header;
	bool has_own_clock;	/* its times cannot be compared with those of samples */
	uint64_t lines_address; /* of the code that `lines` awaits */
	uint32_t lines;
};

/*
 * Takes the complete records. Returns how many bytes it used; the rest must be offered again. A
 * record whose own time is of no use is dated `time_ns`.
 */
size_t jitdump_parse(struct jitdump_parser *parser, const char *bytes, size_t size,
		     uint64_t time_ns, struct code_log *log);
