/* The layout of a still flame graph: the nodes of the call tree that are wide enough to be seen. */
#pragma once

#include "report/viewer/graph.h"

struct box {
	const struct view_frame *frame; /* NULL for the root */
	uint32_t row;			/* 0 for the root */
	double left, width;		/* as shares of the root's width */
	double weights[MAX_SIDES];	/* scaled */
};

struct boxes {
	VECTOR(struct box) all; /* the root comes first; empty if nothing has weight */
	uint32_t rows;
	bool cut; /* visible frames lay beyond the last row */
};

/* In a difference a box is as wide as both sides together, so what vanished keeps a place. */
struct boxes boxes_lay_out(const struct graph *graph, double least_width, uint32_t max_rows);
