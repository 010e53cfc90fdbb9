// How many frames are observed and forecast when a model is scored.
#pragma once

#include "core/aether/model/settings.h"

// Replaces AUTO by the defaults.
Horizon horizon_or_default(Horizon horizon);

// The same, or by less where the test tracks are shorter. The error names the longest that fits.
bool horizon_fit(const Tracks *tracks, Horizon *horizon, Error *error);
