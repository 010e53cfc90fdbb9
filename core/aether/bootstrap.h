// How much of one forecaster's lead over another could be chance.
#pragma once

#include "core/aether/split.h"

// The lead on one object in one window.
typedef struct {
    double amount;
    int32_t scene, object;
    int64_t frame; // the origin's number
} Lead;

// A mean lead above this margin is real with about 97.5% confidence. Windows overlap and neighbours move together, so
// whole objects are resampled, then whole stretches of time, and the wider margin counts. Infinite when both are too
// few. The leads come in order of scene and frame, and are reordered. Check `scratch` for failure.
double bootstrap_margin(Lead *leads, size_t count, Horizon horizon, Arena *scratch);
