// What the residuals have in common, when a right model would leave them nothing in common.
#pragma once

#include "core/aether/inference/pass.h"

typedef enum {
    PATTERN_PLACE,    // detail that the field lacks, in position or velocity
    PATTERN_DISTANCE, // detail that the pair law lacks
    PATTERN_TIME,
    PATTERN_SCENE,
    PATTERN_OBJECT,
    PATTERN_MEMORY, // an object's residual follows its last few
    PATTERN_COUNT,
} Pattern;

typedef struct {
    double size[PATTERN_COUNT]; // the RMS of the force that each shows, or 0 where chance could account for it
    double response_variance;   // of the objects' responses, likewise
    double field_rms, pair_rms;
} Patterns;

// Sets `failed` without memory.
Patterns patterns_find(Workbench *bench, const ForceModel *model, const Residuals *residuals);

// The size of PATTERN_PLACE alone.
double patterns_in_place(Workbench *bench, const ForceModel *model, const Residuals *residuals);
