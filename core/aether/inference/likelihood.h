// The likelihood of the innovations: Student's, so that rare large ones do not rule the fit.
#pragma once

#include "core/aether/inference/kalman.h"

enum { LIKELIHOOD_BINS = 640 };

typedef struct {
    double rows, jumps;
    double log_determinant; // Σ ln |L|
    double squares;         // Σ z², without the jumps
    double forces, own; // Σ |F|², and the same times the share of each row's variance that is the model's own error
    double least_scale; // that leaves the noise above its floor
    struct {
        double count, sum;
    } bins[LIKELIHOOD_BINS]; // of z², eight to an octave
} Likelihood;

void likelihood_add_row(Likelihood *likelihood, const KalmanShape *shape, const Innovation *innovation, bool jumped);
void likelihood_add(Likelihood *sum, const Likelihood *part);

// A Student distribution for the innovations, whose covariance is `scale` times the filter's.
typedef struct {
    double tail, scale, log_likelihood;
} StudentFit;

// The best scale for this tail; and the best of both.
StudentFit likelihood_at(const Likelihood *likelihood, int observed, double tail);
StudentFit likelihood_best(const Likelihood *likelihood, int observed);

// What a row counts for in the normal equations: (ν + m) / (ν + z²).
static inline double likelihood_weight(const KalmanShape *shape, double squared) {
    return (shape->model->tail + shape->observed) / (shape->model->tail + squared);
}

// What the innovations' sizes say about the noise weights.
typedef struct {
    double score[NOISE_WEIGHTS], information[NOISE_WEIGHTS][NOISE_WEIGHTS];
} NoiseScore;

void noise_score_add_row(NoiseScore *score, const KalmanShape *shape, const Innovation *innovation);
