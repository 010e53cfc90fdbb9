// The Kalman filter and smoother of one run's deviations d from a nominal path:
//
//     d[k + 1] = transition[k] d[k] + defect[k] + w[k],   cov w[k] = sum over f of forces[f] * diffusion[k][f]
//     a row's residual = gradient . d[its node] + white noise
//
// Rows are taken one at a time, so nothing is inverted (Durbin and Koopman, Time Series Analysis by State Space
// Methods, section 6.4).
#pragma once

#include "core/base/arena.h"

enum { KALMAN_MAX_SIZE = 16 };

typedef struct {
    size_t node;
    size_t row; // within its series
    int series; // within its run; -1 for a condition
} Observation;

typedef struct {
    int size, force_count;
    size_t node_count, observation_count;
    double *times;             // [nodes], ascending
    double *transitions;       // [nodes - 1][size][size]
    double *diffusions;        // [nodes - 1][force_count][size][size]
    double *defects;           // [nodes - 1][size]
    Observation *observations; // in order of node
    double *gradients;         // [observations][size]
} StateSpace;

typedef struct {
    const StateSpace *space;
    const double *forces;
    size_t node;
    int width;     // how many vectors of data are filtered side by side
    double *means; // [size][width]
    double *spare; // the same
    double covariance[KALMAN_MAX_SIZE * KALMAN_MAX_SIZE];
    double gain[KALMAN_MAX_SIZE]; // of the last update
} Kalman;

// Starts at the first node with d = 0 for certain. scratch: [2][size][width].
Kalman pinn_kalman_start(const StateSpace *space, const double *forces, int width, double *scratch);

// Moves on to the next node, leaving out the defect.
void pinn_kalman_predict(Kalman *filter);

// Takes in a row of data, and returns the variance of its innovations. data, innovations: [width].
double pinn_kalman_update(Kalman *filter, const double *gradient, double variance, const double *data,
                          double *innovations);

// One vector of data, with the defects.
typedef struct {
    const double *forces;
    const double *initial_variances; // [size]
    const double *residuals;         // [observations]
    const double *variances;         // [observations]; a row with an infinite one is passed over
} KalmanData;

// innovations, variances: [observations]. filtered: [nodes][size], d given the rows up to each node; or NULL.
void pinn_kalman_filter(const StateSpace *space, const KalmanData *data, double *innovations, double *variances,
                        double *filtered);

typedef struct {
    double *means;       // [nodes][size], d given all rows
    double *covariances; // [nodes][size][size]; or NULL
    double *surprises;   // [observations], each row's distance from what the others predict, in standard deviations
} Smoothed;

// `surprises` needs `covariances`, and may be NULL. False without memory.
bool pinn_kalman_smooth(const StateSpace *space, const KalmanData *data, const Smoothed *smoothed);
