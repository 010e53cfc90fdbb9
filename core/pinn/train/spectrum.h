// The frequencies in the data, which set the width of the cells and suggest values for unknowns.
#pragma once

#include "core/pinn/problem.h"

enum { SPECTRUM_PEAKS = 4 };

// All in radians per unit of time.
typedef struct {
    double highest;               // that stands clear of the noise in any series
    double peaks[SPECTRUM_PEAKS]; // the strongest first; with fewer peaks, the last repeats
} Spectrum;

// Without data, or with data that never vary, every frequency is half a cycle in `span`. False without memory.
bool spectrum_of_data(const PinnProblem *problem, double span, Spectrum *spectrum);
