// What the residuals have in common, when a right model would leave them nothing in common.
#pragma once

#include "core/aether/inference/pass.h"

typedef enum {
    PATTERN_PLACE,    // detail that the field lacks, in position or velocity
    PATTERN_DISTANCE, // detail that the pair law lacks
    PATTERN_TIME,
    PATTERN_SCENE,
    PATTERN_OBJECT,
    PATTERN_FRAME,  // the objects of a frame share a residual, which pair terms would learn to predict
    PATTERN_MEMORY, // an object's residual follows its last few
    PATTERN_COUNT,
} Pattern;

typedef struct {
    double size[PATTERN_COUNT]; // the RMS of the force that each shows, or 0 where chance could account for it
    double response_variance;   // of the objects' responses, likewise
    double field_rms, pair_rms;
} Patterns;

// Of the patterns that `wanted` has a bit for.
enum { ALL_PATTERNS = (1 << PATTERN_COUNT) - 1 };
Patterns patterns_find(Workbench *bench, const ForceModel *model, const Residuals *residuals, unsigned wanted);

// The same, after a pass of its own.
Patterns patterns_in(Workbench *bench, const ForceModel *model, const Segments *segments, unsigned wanted);
