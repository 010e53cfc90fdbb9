// What the correction of forecasts is told of each object: its own recent motion, and its neighbours'.
#pragma once

#include "core/aether/forecast/cases.h"

// Sets the subjects from `first` on to the objects of frame `origin`, as seen in `observe` frames. False without
// memory.
bool subjects_describe(const Cases *cases, size_t first, const Tracks *tracks, size_t origin, int observe,
                       Arena *scratch);
