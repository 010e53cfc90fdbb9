// Fits a model's weights, noise and priors to some segments, by Gauss-Newton steps.
#pragma once

#include "core/aether/inference/evidence.h"

typedef struct {
    int most_steps;
    double close; // it ends with a step shorter than this many nats, and as many again for each 25 weights resolved
    bool prune;
} Descent;

// How good a model is. Those of the same segments and dynamics can be compared.
typedef struct {
    double log_likelihood, complexity; // the log evidence is the first, tempered, less the second
    double rows, temper;
    bool converged;
} Merit;

// The log evidence of one over the other.
static inline double merit_over(Merit one, Merit other) {
    // A model that fits worse must not shrink the other's lead by the temper that its own misfit gives it.
    const double lead = one.log_likelihood - other.log_likelihood;
    return lead / (lead < 0 ? other.temper : fmax(one.temper, other.temper)) - one.complexity + other.complexity;
}

// What a model's weights are known to, at the end of a descent.
typedef struct {
    float *factor;      // as posterior_pack sets it, from malloc
    double noise_scale; // the innovations' variance over what the noise weights make it
} Precision;

// `precision` may be NULL; with it, the last step drops no term.
Merit descend(Workbench *bench, ForceModel *model, const Segments *segments, Descent descent, Precision *precision);

// Sets the noise to about what motion without forces would have.
void noise_reset(ForceModel *model);
