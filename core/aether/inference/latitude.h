// The bounds on weights that have no prior: the noises, a formula's unknowns, and the places of sources.
#pragma once

#include "core/aether/dynamics/model.h"

// How far a step may take a weight, and about how far it is expected to.
typedef struct {
    double low, high, deviation;
} Latitude;

typedef struct {
    size_t weight;
    double information;  // its diagonal entry of the Hessian
    double log_variance; // of a usual step, for a term's weight
} FreeWeight;

Latitude free_weight_latitude(const ForceModel *model, const Formulas *formulas, FreeWeight one, double damping);

// The least noise that a model may have: it stands for the model's own error.
void noise_raise_to_floor(ForceModel *model);
