// Fits terms straight to forces that are known at some states. It is rough and quick, and finds starting points for the
// terms whose weights do not enter linearly.
#pragma once

#include "core/aether/inference/pass.h"

typedef struct {
    Body bodies[2]; // the second is the other of a pair
    bool pair;
    double force[AXES];
    double scale; // a misfit of this size counts as large
} Target;

typedef struct {
    Workbench *bench;
    const Target *targets;
    size_t count;
} Regression;

// Cauchy's loss: ln(1 + |misfit|² / scale²).
static inline double target_loss(const Target *target, const double *misfit) {
    return log1p(dot(misfit, misfit) / square(target->scale));
}

// Takes Levenberg-Marquardt steps in all the weights of the model's terms, and returns the mean loss. Sets misfits
// [count][AXES], each target less the model, unless that is NULL.
double force_regression(const Regression *regression, ForceModel *model, int most_steps, double (*misfits)[AXES]);

// Sets up to `most` targets, but for their scales, to the model's radial pair law between near neighbours. Returns how
// many.
size_t targets_of_pairs(Workbench *bench, const ForceModel *model, const Residuals *residuals, size_t most,
                        Target *targets);
