/* Flame graphs. Given a baseline, either draws a differential one. */
#pragma once

#include "report/format.h"

format_writer html_write, svg_write;
