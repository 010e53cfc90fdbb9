// Gives unknown functions their hidden units, and chooses their smoothness by evidence (MacKay, 1992).
#pragma once

#include "core/pinn/terms/smoothed.h"
#include "core/pinn/terms/terms.h"

// From a fit in which the functions are straight, which it frees. Replaces the discovery's problem, sets its priors,
// and returns its fit. NULL without memory.
PinnFit *functions_shape(PinnFit *straight, const SmoothedData *data, const PinnFitOptions *options,
                         PinnDiscovery *discovery, Error *error);
