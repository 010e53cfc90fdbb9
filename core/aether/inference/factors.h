// What a model leaves to each scene: its objects' responses and strengths, and its own field. Each has a normal prior,
// and is found by robust regression on the filter's innovations.
#pragma once

#include "core/aether/inference/factor_rows.h"

// Gives segments of one scene their factors, at the prior's means. NULL when the arena fails.
SceneFactors *scene_factors_create(const ForceModel *model, const Tracks *tracks, Segment *const *segments,
                                   size_t count, Arena *arena);

// Improves those factors: by one round, or `afresh` until they settle. False without memory.
bool scene_factors_improve(FactorFinder *finder, const Tracks *tracks, Segment *const *segments, size_t count,
                           bool afresh);
