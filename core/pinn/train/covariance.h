// Standard errors and the band, from the factors of a fit's last Jacobian.
#pragma once

#include "core/pinn/train/fit.h"
#include "core/pinn/uncertainty.h"

// Linearises the fit where it stands. `uncertainty` starts zeroed; false without memory.
bool uncertainty_of_fit(Fit *fit, PinnUncertainty *uncertainty);

// Widens the band to a network that continues the fit's beyond its ends. The fit is left with a copy of that network.
bool uncertainty_extend(Fit *fit, const PinnNetwork *network, PinnUncertainty *uncertainty);
