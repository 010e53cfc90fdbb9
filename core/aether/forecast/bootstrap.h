// How much of one forecaster's lead over another could be chance.
#pragma once

#include "core/aether/tracks/split.h"

// The lead in whole errors, and in what is left of them once the error that a window's objects share is taken off.
typedef enum { LEAD_WHOLE, LEAD_OWN, LEAD_KINDS } LeadKind;

// The lead on one object in one window.
typedef struct {
    double amounts[LEAD_KINDS];
    int32_t scene, object;
    int64_t frame; // the origin's number
} Lead;

// A mean whole lead above this margin is real with about 97.5% confidence. Windows overlap and neighbours move
// together, so whole objects are resampled, then whole stretches of time, and the wider margin counts. With too few
// stretches, one lucky guess at a drift that all objects share would pass, so the lead must then hold without it.
// Infinite with too few objects as well. The leads come in order of scene and frame, and are reordered. Check `scratch`
// for failure.
double bootstrap_margin(Lead *leads, size_t count, Horizon horizon, Arena *scratch);
