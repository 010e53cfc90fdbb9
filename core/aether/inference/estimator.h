// The forces at given states, with their standard errors, in the model's units.
#pragma once

#include "core/aether/dynamics/evaluator.h"
#include "core/aether/inference/fitted.h"

// For one thread. Start one with its first three members.
typedef struct {
    const Forces *forces;
    Evaluator *evaluator;
    const Kernels *kernels;
    const double *scene_covariance; // [SCENE_WEIGHTS][SCENE_WEIGHTS] of a dynamic field, or NULL
    float *factor, *rows, *products;
    double *design;
    Arena arena;
} Estimator;

// Sets values [count][AXES] and, unless it is NULL, errors. For PART_FIELD there is one body for each; for pair kinds
// there are two, of which the first feels the second. False without memory.
bool estimate_forces(Estimator *estimator, unsigned parts, const Body *bodies, size_t count, double *values,
                     double *errors);
