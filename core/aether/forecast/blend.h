// The first part of the correction: at each step, a weighted sum of the forces' forecast, an object's own recent
// velocities and its neighbours'. It holds the forces alone and the linear baseline as special cases.
#pragma once

#include "core/aether/forecast/folds.h"

// A few vectors enter again, times how nearly the object stands and times how rough its track is. So a walker is
// extrapolated from its last step, and one who sways on the spot is not.
enum { GATED_FORCES, GATED_LATEST, GATED_BEFORE, GATED_USUAL, GATED_VECTORS };

// The weights are [steps][BLEND_TERMS].
enum {
    BLEND_FORCES,
    BLEND_FLOWS,
    BLEND_STANDING = BLEND_FLOWS + FLOW_KINDS,
    BLEND_ROUGH = BLEND_STANDING + GATED_VECTORS,
    BLEND_LAGS = BLEND_ROUGH + GATED_VECTORS,
    BLEND_TERMS = BLEND_LAGS + MAX_LAGS,
};

static inline size_t blend_size(const CaseShape *shape) {
    return (size_t)shape->steps * BLEND_TERMS;
}

// A fit gives a version of the weights for each fold, which has not seen it, and then the one that has seen them all.
enum { BLEND_FINAL = FOLD_COUNT, BLEND_VERSIONS };

// Sets the cases' blended paths.
void blend_apply(const double *weights, const Cases *cases);

// Sets the paths of the subjects that have targets.
void blend_apply_to_targets(const double *weights, const Cases *cases, double *paths);

// Sets all the versions of the weights to the mixture that misses held-out cases least: of the forces alone, the linear
// baseline, and the sums that are fitted to the cases with and without the forces. The miss of one that rests on the
// forces counts `discount` times; infinity rules them out. False without memory.
bool blend_fit(double *weights, const Baselines *baselines, const Folds *folds, double discount);

bool blend_uses_forces(const double *weights, int steps);

size_t blend_fit_memory(const CaseShape *shape, size_t subjects);
