// The parts of pinn_fit_estimate.
#pragma once

#include "core/pinn/fit/covariance.h"

typedef struct {
    PinnFit *fit;
    Covariance covariance;
    double variance; // of a weighted row; NAN when nothing tells it
    double quantile; // standard errors to each side of a 95% interval
    Path *lower;     // where a profile came upon a clearly lower cost, if it did
} Errors;

// Moves the ends of the intervals to where the profile likelihood has them, if the linearisation is far out.
// Notes a lack of memory in the shooting.
void profile_intervals(const Errors *errors);

// False without memory.
bool tabulate_bands(const Errors *errors);

// Makes the minimum near a path the fit's own, and takes the path over. False without memory.
bool fit_move_to(PinnFit *fit, Path *path);
