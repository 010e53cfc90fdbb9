// What a curve leaves unexplained in the data.
#pragma once

#include "core/pinn/curve.h"
#include "core/pinn/problem.h"

// The measurement that is furthest from the curve, compared with the rest of its series.
typedef struct {
    double time, value;
    double share;      // of its series' squared misfit
    double deviations; // its residual over the root mean square of the others
} Outlier;

// Shares are of a series' spread, and each is the largest over the series. All zero without data.
typedef struct {
    double rms;         // over all measurements, in their own units
    double mean_square; // the same, squared, with each series in units of its spread
    double share;       // the root mean square of the residuals
    double unexplained; // the same, but 0 for a series whose stated noise accounts for it
    double structure;   // the size of what neighbouring residuals have in common, beyond chance
    double score;       // their largest autocorrelation, in standard errors
    double over_sigma;  // the root mean square in units of the stated noise, or 0
    int worst_series;   // the one with most structure
    Outlier outlier;
} Misfit;

// Residuals that score less than this look like independent noise.
#define MISFIT_WHITE_SCORE 3

Misfit misfit_of(const PinnProblem *problem, const PinnCurve *curve);
