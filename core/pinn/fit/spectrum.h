// The frequencies that stand out in the data: where a search should look for a spring's or a drive's.
#pragma once

#include "core/pinn/fit/smoother.h"

enum { SPECTRUM_PEAKS = 4 };

// Angular frequencies, strongest first, and 0 where there are fewer.
typedef struct {
    double peaks[SPECTRUM_PEAKS], heights[SPECTRUM_PEAKS];
} Spectrum;

// Adds the peaks of a series' periodogram. Takes a time that does not grow with the rows.
void spectrum_add(Spectrum *spectrum, const SeriesSmoother *smoother);
