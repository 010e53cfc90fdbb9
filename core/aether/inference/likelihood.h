// The likelihood of the innovations: Student's, so that rare large ones do not rule the fit, at several tail weights.
#pragma once

#include "core/aether/inference/kalman.h"

enum { TAIL_COUNT = 7 };

typedef struct {
    double rows, jumps;
    double log_determinant;    // Σ ln |L|
    double penalty[TAIL_COUNT]; // Σ ln(1 + z² / ν)
    double squares;            // Σ z², without the jumps
} Likelihood;

void likelihood_add_row(Likelihood *likelihood, const KalmanShape *shape, const Innovation *innovation, bool jumped);
void likelihood_add(Likelihood *sum, const Likelihood *part);

// The log-likelihood at the tail that suits best, which `tail` is set to unless it is NULL.
double likelihood_log(const Likelihood *likelihood, int observed, double *tail);

// What a row counts for in the normal equations: (ν + m) / (ν + z²).
static inline double likelihood_weight(const KalmanShape *shape, double squared) {
    return (shape->model->tail + shape->observed) / (shape->model->tail + squared);
}

// What the innovations' sizes say about the noise weights.
typedef struct {
    double score[NOISE_WEIGHTS], information[NOISE_WEIGHTS][NOISE_WEIGHTS];
} NoiseScore;

void noise_score_add_row(NoiseScore *score, const KalmanShape *shape, const Innovation *innovation);
