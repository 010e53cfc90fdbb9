// Whether the runs disagree about a shared unknown.
#pragma once

#include "core/pinn/terms/search.h"

// How much better than chance it would be to let each run have its own value, as a gain in deviance beyond the
// penalty, for the shared unknown where that is largest. `unknown` is PINN_NONE if none gains. False without memory.
bool runs_screen(const Trial *base, int *unknown, double *gain);

// Whether the values of a per-run unknown, at a trial's point, scatter beyond their errors.
bool runs_disagree(const Trial *trial, const Regression *regression, int unknown);
