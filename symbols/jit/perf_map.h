/*
 * Reads a perf map: lines of "START SIZE NAME", with two hexadecimal numbers. The format has no
 * times, so the caller dates the entries. The file arrives in pieces, as its writer flushes it.
 */
#pragma once

#include "symbols/jit/code_log.h"

/* The zero value is ready for the start of a file. */
struct perf_map_parser {
	bool within_long_line;
};

/* Takes the complete lines. Returns how many bytes it used; the rest must be offered again. */
size_t perf_map_parse(struct perf_map_parser *parser, const char *bytes, size_t size,
		      uint64_t time_ns, struct code_log *log);

/* Takes one line without its end, such as what is left when the writer is gone. */
void perf_map_parse_line(const char *bytes, size_t size, uint64_t time_ns, struct code_log *log);
