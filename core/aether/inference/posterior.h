// The weights' posterior under the linearised likelihood and their normal priors.
#pragma once

#include "core/aether/inference/pass.h"

// Each array has one entry for each weight. Allocate one with posterior_create.
typedef struct {
    size_t count;
    double temper; // the likelihood is divided by this, when rows are not as independent as it takes them to be

    // Given: the prior's variance, or 0 to fix the step, and the step to the prior's mean.
    double *variance, *target;

    // Found:
    double *step;
    double *resolution; // γ: from 0 for a weight that the data say nothing of, to 1
    double resolved;    // Σ γ
    double gain;        // the rise in the log-likelihood that the step should bring, untempered
    double movement;    // δᵀHδ / 2, tempered: how far the step goes, in nats
    double evidence;    // the log marginal likelihood, less the tempered log-likelihood before the step

    // With S the prior's standard deviations over the active weights, I + S H S = L Lᵀ. The covariance is S L⁻ᵀ L⁻¹ S.
    size_t active_count, *active;
    double *inverse; // L⁻¹ by columns, [active_count][active_count]
    double *scratch;
} Posterior;

// NULL when the arena fails.
Posterior *posterior_create(size_t count, Arena *arena);

// Weights of which the data say next to nothing go to their prior's mean, and are not active unless `all` is set.
void posterior_solve(Posterior *posterior, const NormalEquations *equations, bool all);

// The log of the evidence with weights `first` up to `end` over that with them at zero (Savage and Dickey). `weights`
// are those before the step. Negative infinity without memory.
double posterior_support(const Posterior *posterior, const double *weights, size_t first, size_t end);

// How much more the folds' gradients scatter than the Hessian says that they should.
double posterior_overdispersion(const Posterior *posterior, const NormalEquations *equations);

// Sets the lower triangle R, packed by columns, whose RᵀR is the covariance of all the weights.
void posterior_pack(const Posterior *posterior, float *packed);

static inline size_t triangle_size(size_t count) {
    return count * (count + 1) / 2;
}
