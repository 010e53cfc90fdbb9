// Heavy tails: rows so far from the rest that they are better told as glitches, and set aside.
#pragma once

#include "core/pinn/noise/regression.h"

// Marks and refits in turn, until a sensor's marks settle. `cost` is what its rows set aside add to the deviance.
// The regression must hold the model on entry, and does on return. False without memory.
bool outliers_search(Regression *regression, NoiseModel *model, int sensor, double *cost);
