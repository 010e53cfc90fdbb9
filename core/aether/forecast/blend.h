// The first part of the correction: at each step, a weighted sum of the forces' forecast and an object's own recent
// velocities. It holds the forces alone and the linear baseline as special cases.
#pragma once

#include "core/aether/forecast/cases.h"

// The weights are [steps][BLEND_TERMS]: that of the forces, then those of the lags.
enum { BLEND_TERMS = 1 + MAX_LAGS };

// Sets the cases' blended paths.
void blend_apply(const double *weights, const Cases *cases);

// Sets the weights to the mixture that misses `validation` least, of three: the forces alone, the linear baseline, and
// the sum that misses `training` least. False without memory.
bool blend_fit(double *weights, const Baselines *baselines, const Cases *training, const Cases *validation);
