// What the curves leave unexplained in the data.
#pragma once

#include "core/pinn/fit/fit.h"

// The measurement that is furthest from the curve, compared with the rest of its series.
typedef struct {
    double time, value;
    double share;      // of its series' squared misfit
    double deviations; // its residual over the root mean square of the others
} Outlier;

// Shares are of a series' spread, and each is the largest over the series. All zero without data.
typedef struct {
    double rms;         // over all measurements, in their own units
    double share;       // the root mean square of the residuals
    double unexplained; // the same, but the least over the series, and 0 where the stated noise accounts for it
    double structure;   // the size of what neighbouring residuals have in common, beyond chance
    double score;       // their largest autocorrelation, in standard errors
    double chance;      // the score that so many series of white noise seldom pass
    double over_sigma;  // the root mean square in units of the stated noise, or 0
    int worst_run, worst_observable; // of the series with most structure
    Outlier outlier;
} Misfit;

// Of `count` runs from `first` on. False without memory.
bool misfit_find(const PinnFit *fit, int first, int count, Misfit *misfit);
