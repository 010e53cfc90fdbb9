// The frequencies that stand out in the data: where a search should look for a spring's or a drive's.
#pragma once

#include "core/pinn/fit/smoother.h"

enum { SPECTRUM_PEAKS = 4, SPECTRUM_ROWS = 600 };

// Angular frequencies, strongest first, and 0 where there are fewer.
typedef struct {
    double peaks[SPECTRUM_PEAKS], heights[SPECTRUM_PEAKS];
} Spectrum;

// A periodogram uses the first SPECTRUM_ROWS of the rows that are this far apart.
size_t spectrum_stride(const SeriesSmoother *smoother);

// Adds the peaks of a series' periodogram.
void spectrum_add(Spectrum *spectrum, const SeriesSmoother *smoother);
