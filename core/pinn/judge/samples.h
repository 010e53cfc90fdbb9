// A curve at the times where it is checked, none of them a collocation point, with the size of each state there.
#pragma once

#include "core/pinn/verdict.h"

// Rows are [states][PINN_ORDERS].
typedef struct {
    Arena arena;
    int row_size;
    size_t count;
    size_t first_anchored, last_anchored; // the samples at the first and last measurement or condition
    double *times;                        // [count], ascending
    double *values;                       // [count] rows
    double *sizes; // [count] rows: the amplitude from the anchored stretch out to here, so later growth excuses nothing
    double peaks[PINN_MAX_SERIES];
} Samples;

// False without memory; free them either way.
bool samples_take(Samples *samples, PinnProblem *problem, const PinnSolution *solution);
void samples_free(Samples *samples);

static inline const double *samples_values(const Samples *samples, size_t index) {
    return samples->values + index * samples->row_size;
}

static inline const double *samples_sizes(const Samples *samples, size_t index) {
    return samples->sizes + index * samples->row_size;
}

// The first sample at or after a time, or the last.
size_t samples_nearest(const Samples *samples, double time);
