// Finds what kind of noise a fit leaves, and redoes the fit and its errors for it.
#pragma once

#include "core/pinn/fit/fit.h"

typedef enum { PINN_WHITE, PINN_GROWING, PINN_CORRELATED, PINN_RANDOM_FORCE, PINN_HEAVY_TAILS } PinnNoiseKind;

// "white", "growing", "correlated", "random_force" or "heavy_tails"
const char *pinn_noise_name(PinnNoiseKind kind);

// Sizes are standard deviations in the series' units, and NAN where the model has no such part.
typedef struct {
    int run, series;
    PinnNoiseKind kind; // the part that matters most; the sizes tell of any others
    double sigma;       // of the white part, at the largest signal if it grows
    double exponent;    // sigma grows as the signal to this power: 0.5 for counts, 1 for relative errors
    double least_sigma; // what is left of it where the signal is zero
    double correlated_sigma, correlation_time;
    size_t aside_count;
    const size_t *aside; // the rows set aside, as indices into the series
} PinnSeriesNoise;

typedef struct PinnNoise {
    Arena arena;
    int series_count;
    PinnSeriesNoise *series; // of all runs, in order
    // [state_count], or NULL without a force: in a time T it changes a state's last derivative but one (x' in
    // x'' = …) by force * sqrt(T). The curves are then a smoother's.
    double *forces;
    bool explains;            // the model accounts for whatever pattern the residuals have
    char misfit[320];         // why the fit is poor whatever its size, or empty
    char remark[512];         // the model in words, or empty for plain white noise
    struct NoiseStudy *study; // for the search for missing terms; may be NULL
} PinnNoise;

// Takes an estimated fit by plain least squares, however poor, and rewrites its parameters, curves, estimates and
// bands. `priors` is as in PinnFitOptions. False without memory. Free `noise` either way.
bool pinn_noise_fit(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error);
// No curve that obeys the equations follows a system that a strong random force drives, and the search for one can take
// minutes. This is the work after which to stop it and try pinn_noise_rescue, or 0 where that is not worth trying.
double pinn_noise_patience(const PinnProblem *problem);

// For a fit that was stopped so. Sets noise->forces, and rewrites the fit, only if a force explains the data.
// `priors` may be NULL; else they are the standard deviations themselves.
bool pinn_noise_rescue(PinnFit *fit, const double *priors, PinnNoise *noise, Error *error);

void pinn_noise_free(PinnNoise *noise);

// An upper estimate of the peak memory of this and of the search for terms.
size_t pinn_noise_memory(const PinnProblem *problem, size_t measurements);
