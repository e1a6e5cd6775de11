/* The writers behind the table in format.c. Those of flame graphs are in flame.h. */
#pragma once

#include "report/format.h"

format_writer data_write;
format_writer flat_write, flat_write_diff;
format_writer folded_write, folded_write_diff;
format_writer json_write, json_write_diff;
format_writer jsonl_write;
format_writer perf_script_write;
format_writer pprof_write;
format_writer speedscope_write;
format_writer tree_write;
