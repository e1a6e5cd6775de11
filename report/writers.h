/* The writers behind the table in format.c, each in the file of its name. */
#pragma once

#include "report/format.h"

format_writer folded_write, folded_write_diff;
format_writer flat_write;
format_writer data_write;
