// Fits a problem under a random force, by the likelihood of the filter's innovations (the prediction-error method).
// Fisher scoring moves the unknowns and the sizes of the noise together; after each step the smoother becomes the
// path that the equations are linearised about.
//
// Least squares on the equations' residual along the smoother would be biased: it misses that the innovations'
// variance depends on the unknowns too.
#pragma once

#include "core/pinn/noise/linearise.h"
#include "core/pinn/noise/nominal.h"
#include "core/pinn/noise/regression.h"

typedef struct {
    NominalPath *path;
    int *column;         // [unknown_count], as in a Tangent
    double *nudges;      // [unknown_count]: the steps of finite differences
    double *levels;      // [series_count]: the logarithm of each one's variance, over its scale's or its sigmas'
    bool *aside;         // [observations]
    double *variances;   // [observations], of the white noise
    double *innovations; // [observations], and
    double *spreads;     // their variances
    double sizes[KALMAN_MAX_SIZE], initial_variances[KALMAN_MAX_SIZE];
    Smoothed smoothed; // about the path as it was before its last move
} ForcedRun;

typedef struct {
    FitPoint point; // its parameters are the ones below
    const Flow *flow;
    double *parameters;
    double forces[KALMAN_MAX_SIZE]; // the logarithm of the variance that each adds in unit time
    ForcedRun *runs;
    Design design; // one series for each run; its own columns start with the levels, the shared ones with the forces
    Regression regression;
    double deviance;
    bool converged;
    Arena *arena;
} Forced;

// Borrows the paths, one for each run, and moves them. deviations: [series of all runs], of the white noise in units
// of each series' scale. These are false without memory.
bool forced_init(Forced *forced, const FitPoint *point, const Flow *flow, NominalPath *paths, const double *deviations,
                 Arena *arena);
bool forced_fit(Forced *forced);

// Before the fit: scales all the forces by tens, for as long as that gains, and sets the deviance.
void forced_size(Forced *forced);

// Before the fit. aside: [series of all runs][rows].
void forced_set_aside(Forced *forced, bool *const *aside);

// How much the deviance would rise without the forces, all else held.
double forced_gain(Forced *forced);

// For a problem with more unknowns than `from` has: takes over its noise, and borrows its paths.
bool forced_extend(Forced *forced, const FitPoint *point, const Flow *flow, const Forced *from, Arena *arena);

// Moves the paths to the filter's estimates, which no later noise has touched, and solves the regression there. Its
// Schur complement then tests the unknowns on trial.
bool forced_score(Forced *forced);

// The smoother's deviations from a run's path, with one unknown moved by its nudge (or none). means: [nodes][size].
bool forced_smooth_nudged(Forced *forced, int run, int unknown, const Smoothed *smoothed);

// The standard deviation of a series' white noise, less what blur hides of it.
double forced_sigma(const Forced *forced, int run, int series);

// A series' standardised innovations, NAN where a row is set aside. innovations: [rows].
void forced_innovations(const Forced *forced, int run, int series, double *innovations);
