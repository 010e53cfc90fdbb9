// Whether one set of paths misses some cases by less than another does, beyond chance.
#pragma once

#include "core/aether/forecast/cases.h"

typedef struct {
    const Cases *cases;
    const Tracks *tracks; // that they were gathered from
    Horizon horizon;
    const double *paths, *rival;
} Contest;

// By the test that forecasts must pass against the baselines. Check `scratch` for failure.
bool lead_is_real(const Contest *contest, Arena *scratch);
