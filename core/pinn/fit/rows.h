// The residual rows of a path: data, conditions, priors and the gaps between its segments.
#pragma once

#include "core/pinn/fit/shooting.h"

enum { ROWS_FOLDED = 192, ROWS_STRIDE = ROWS_FOLDED + PROGRAM_BATCH + 8 };

typedef struct {
    Shooting *shooting;
    const Path *path;
    double kept_cost, kept_chi2, kept_growth; // at the last point that lowered the cost
    size_t kept_cells;

    Linear *linear;
    Block *block;
    int columns, count; // of the rows that wait to be folded into the block
    bool is_start;
    double last_time; // of the data that belong to the segment
    double chi2, growth;
} Rows;

// An Objective's `linearise`, with Rows for its context.
bool rows_linearise(void *context, const double *x, double limit, Linear *linear);

// How many rows come before a time, or also at it.
size_t rows_before(const PinnSeries *series, double time, bool or_at);

// After its program has run: how much a condition changes when its states change by their typical sizes.
double condition_size(const Shooting *shooting, const Jacobian *conditions, int index);
