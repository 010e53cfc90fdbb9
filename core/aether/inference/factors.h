// What a model leaves to each scene: its objects' responses and strengths, and its own field. Each has a normal prior,
// and is found by robust regression on the filter's innovations, with the model's weights held.
#pragma once

#include "core/aether/inference/pass.h"

enum { MOST_STRENGTHS = 64 }; // in a scene with more objects, all have the prior's mean

// For one thread. Start one with factor_finder_init.
typedef struct {
    Filter filter;
    SceneFactors *factors; // of the scene at hand
    Buffer rows, sightings;
    Residuals residuals;
    double *spare_rows; // written to in vain once memory has run out
} FactorFinder;

// Borrows the model. False without memory; free the finder then too.
bool factor_finder_init(FactorFinder *finder, const ForceModel *model, const Formulas *formulas, Isa isa);
void factor_finder_free(FactorFinder *finder);

// Gives segments of one scene their factors, at the prior's means. NULL when the arena fails.
SceneFactors *scene_factors_create(const ForceModel *model, const Tracks *tracks, Segment *const *segments,
                                   size_t count, Arena *arena);

// Improves those factors: by one round, or `afresh` until they settle. False without memory.
bool scene_factors_improve(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count,
                           bool afresh);
