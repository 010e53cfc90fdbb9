// Finds the terms that each `?` stands for.
#pragma once

#include "core/pinn/terms/smoothed.h"
#include "core/pinn/terms/terms.h"

// Sets the discovery's problem and its texts, and returns that problem's fit. NULL without memory.
PinnFit *blanks_fill(PinnProblem *problem, const SmoothedData *data, const PinnFitOptions *options,
                     PinnDiscovery *discovery, Error *error);
